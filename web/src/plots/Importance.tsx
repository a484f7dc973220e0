import { useFetch } from "../api/fetching";
import { experimentPath } from "../api/paths";
import { evidence } from "../model/experiment";
import { Card } from "../ui/Card";
import { Empty, Loading, Notice } from "../ui/Notice";
import type { View } from "./view";

export function Importance({ experiment, space }: View) {
  const url = experimentPath(experiment.metadata, "importance");
  const { data, error } = useFetch<{ importance: Record<string, number>; unsure?: boolean }>(url, evidence(experiment));
  const shares = Object.entries(data?.importance ?? {}).sort(([, a], [, b]) => b - a);
  return (
    <Card
      title="Importance"
      span={space.parameters.length > 1 ? "third" : undefined}
      note={`Each parameter's estimated share in ${space.objective.name}`}
    >
      {data?.unsure && (
        <Notice tone="warn" title="Unsure" text="These trials fit other shares as well. More trials will tell." />
      )}
      {!data ? (
        <Loading error={error} />
      ) : shares.length ? (
        <dl class="shares">
          {shares.map(([name, share]) => (
            <div key={name} style={{ "--share": `${100 * share}%` }}>
              <dt>{name}</dt>
              <dd>{(100 * share).toFixed(1)}%</dd>
            </div>
          ))}
        </dl>
      ) : (
        <Empty title="Too few results">The estimate needs more finished trials.</Empty>
      )}
    </Card>
  );
}
