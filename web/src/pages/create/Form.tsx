import { Card } from "../../ui/Card";
import { BUDGET_FIELDS } from "../experiment/BudgetDialog";
import { useDraft } from "./draft";
import { Input, ListInput } from "./inputs";
import { ParameterFields } from "./ParameterFields";
import { TrialFields } from "./TrialFields";

const OBJECTIVE = ["spec", "objective"];
const SAMPLERS = [
  "bayesianoptimization",
  "tpe",
  "multivariate-tpe",
  "cmaes",
  "nsga2",
  "random",
  "sobol",
  "grid",
  "hyperband",
  "pbt",
  "enas",
  "darts",
];

/** The settings of one algorithm mean nothing to another, so they go with it. */
function Algorithm({ label, field, unset, names }: { label: string; field: string; unset: string; names: string[] }) {
  const draft = useDraft();
  const path = ["spec", field, "algorithmName"];
  return (
    <Input
      label={label}
      path={path}
      choices={[[draft.text(path) === unset ? unset : "", unset], ...names]}
      onChange={(algorithmName) => draft.set(["spec", field], algorithmName && { algorithmName })}
    />
  );
}

export function Form() {
  return (
    <>
      <Card title="Experiment">
        <div class="fields">
          <Input label="Name" path={["metadata", "name"]} />
          <Input label="Namespace" path={["metadata", "namespace"]} placeholder="default" />
        </div>
      </Card>
      <Card title="Objective">
        <div class="fields">
          <Input label="Direction" path={[...OBJECTIVE, "type"]} choices={["minimize", "maximize"]} />
          <Input label="Metric" path={[...OBJECTIVE, "objectiveMetricName"]} />
          <Input label="Goal" path={[...OBJECTIVE, "goal"]} placeholder="none" />
          <ListInput label="Other metrics" path={[...OBJECTIVE, "additionalMetricNames"]} placeholder="accuracy, f1" />
        </div>
      </Card>
      <Card title="Parameters">
        <ParameterFields />
      </Card>
      <Card title="Trial">
        <TrialFields />
      </Card>
      <Card title="Search" note="Algorithms' settings, and every other field, can be written as YAML">
        <div class="fields">
          {BUDGET_FIELDS.map(({ key, ...field }) => (
            <Input key={key} {...field} path={["spec", key]} />
          ))}
          <Algorithm label="Algorithm" field="algorithm" unset="auto" names={SAMPLERS} />
          <Algorithm label="Early stopping" field="earlyStopping" unset="none" names={["medianstop", "asha"]} />
        </div>
      </Card>
    </>
  );
}
