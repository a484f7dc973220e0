import { useCapabilities } from "../../api/capabilities";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import { BUDGET_FIELDS } from "../experiment/BudgetDialog";
import { CollectorFields } from "./CollectorFields";
import { useDraft } from "./draft";
import { Input, ListInput, Optional } from "./inputs";
import { NotifyFields } from "./NotifyFields";
import { ObjectiveFields } from "./ObjectiveFields";
import { ParameterFields } from "./ParameterFields";
import { TrialFields } from "./TrialFields";

const COST = ["spec", "cost"];

/** The settings of one algorithm mean nothing to another, so they go and come back with it. */
function Algorithm({
  field,
  ...input
}: {
  field: string;
  label: string;
  unset: string;
  names: string[];
  hint?: string;
}) {
  const draft = useDraft();
  const { unset } = input;
  const path = ["spec", field, "algorithmName"];
  const choose = (algorithmName: string) =>
    draft.swap(["spec", field], draft.text(path) || unset, algorithmName || unset, algorithmName && { algorithmName });
  return <Optional {...input} path={path} onChange={choose} />;
}

function CostFields() {
  const draft = useDraft();
  const current = draft.has(COST) ? "yes" : "no";
  return (
    <>
      <Field
        label="Prefer cheap trials"
        choices={["no", "yes"]}
        hint="Comes with a cost metric or limit"
        value={current}
        onChange={(next) => draft.swap(COST, current, next, next === "yes" ? {} : "")}
      />
      <Input label="Cost metric" path={[...COST, "metricName"]} placeholder="seconds × GPUs" />
    </>
  );
}

export function Form() {
  const { algorithms, earlyStopping, collectors, collectorSources, workerRunners } = useCapabilities();
  return (
    <>
      <Card title="Experiment">
        <div class="fields">
          <Input label="Name" path={["metadata", "name"]} />
          <Input label="Namespace" path={["metadata", "namespace"]} placeholder="default" />
        </div>
      </Card>
      <Card title="Objective">
        <ObjectiveFields />
      </Card>
      <Card title="Parameters">
        <ParameterFields />
      </Card>
      <Card title="Trial">
        <TrialFields workerRunners={workerRunners} />
      </Card>
      <Card title="Reading metrics">
        <CollectorFields kinds={collectors} sources={collectorSources} />
      </Card>
      <Card title="Search" note="Algorithms' settings, and every other field, can be written as YAML">
        <div class="fields">
          <Algorithm label="Algorithm" field="algorithm" unset="auto" names={algorithms} />
          <Algorithm
            label="Early stopping"
            field="earlyStopping"
            unset="none"
            names={earlyStopping}
            hint="auto needs no settings"
          />
          <CostFields />
          <ListInput label="Learn from experiments" path={["spec", "warmStart", "experiments"]} placeholder="none" />
        </div>
      </Card>
      <Card title="Budget">
        <div class="fields">
          {BUDGET_FIELDS.map(({ path, ...field }) => (
            <Input key={field.label} {...field} path={["spec", ...path]} />
          ))}
        </div>
      </Card>
      <Card title="Notifications">
        <NotifyFields />
      </Card>
    </>
  );
}
