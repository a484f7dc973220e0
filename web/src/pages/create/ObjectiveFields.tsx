import { Field } from "../../ui/Field";
import type { Choice } from "../../ui/Select";
import { type Draft, fieldName, type Path, useDraft } from "./draft";
import { Input, ListInput } from "./inputs";

const OBJECTIVE = ["spec", "objective"];
const DIRECTION = [...OBJECTIVE, "type"];
const METRIC = [...OBJECTIVE, "objectiveMetricName"];
const OTHERS = [...OBJECTIVE, "additionalMetricNames"];
const STRATEGIES = [...OBJECTIVE, "metricStrategies"];

const BEST_REPORT: Record<string, string> = { minimize: "min", maximize: "max" };
const REPORTS: Choice[] = [
  ["latest", "the latest"],
  ["min", "the least"],
  ["max", "the greatest"],
];

const strategyOf = (draft: Draft, metric: string): Path | undefined =>
  draft.entries(STRATEGIES).find((entry) => draft.text([...entry, "name"]) === metric);

function Strategy({ metric, choices }: { metric: string; choices: Choice[] }) {
  const draft = useDraft();
  const entry = strategyOf(draft, metric);
  function choose(value: string) {
    if (entry) draft.set(value ? [...entry, "value"] : entry, value);
    else draft.append(STRATEGIES, { name: metric, value });
  }
  return (
    <Field
      label={`Report of ${metric} that counts`}
      path={entry && fieldName(entry)}
      choices={choices}
      value={entry ? draft.text([...entry, "value"]) : ""}
      onChange={choose}
    />
  );
}

export function ObjectiveFields() {
  const draft = useDraft();
  const metric = draft.text(METRIC);

  /** A strategy that picked the best report would pick the worst from now on. */
  function turn(direction: string) {
    const entry = strategyOf(draft, metric);
    if (entry && draft.text([...entry, "value"]) === BEST_REPORT[draft.text(DIRECTION)])
      draft.set([...entry, "value"], BEST_REPORT[direction] ?? "");
    draft.set(DIRECTION, direction);
  }

  return (
    <div class="fields">
      <Input label="Direction" path={DIRECTION} choices={["minimize", "maximize"]} onChange={turn} />
      <Input label="Metric" path={METRIC} />
      <Input label="Goal" path={[...OBJECTIVE, "goal"]} placeholder="none" />
      <ListInput label="Other metrics" path={OTHERS} placeholder="accuracy, f1" />
      <Input label="Step metric" path={[...OBJECTIVE, "stepMetricName"]} placeholder="such as epoch" />
      {metric && <Strategy metric={metric} choices={[["", "the best"], ...REPORTS]} />}
      {draft.list(OTHERS).map((name, position) => (
        <Strategy
          key={position}
          metric={name}
          choices={[["", "default"], ["atBest", `at the best ${metric}`], ...REPORTS]}
        />
      ))}
    </div>
  );
}
