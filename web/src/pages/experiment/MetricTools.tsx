import type { Dimension, Space } from "../../model/dimension";
import { setQuery, useQuery } from "../../state/route";
import { Select, Switch } from "../../ui/Select";

export function MetricTools({ space, metric }: { space: Space; metric: Dimension }) {
  const { outliers } = useQuery();
  const names = space.metrics.map(({ name }) => name);
  return (
    <>
      {names.length > 1 && (
        <Select label="Metric" value={metric.name} choices={names} onChange={(name) => setQuery({ metric: name })} />
      )}
      <Switch
        label="Hide outliers"
        on={outliers === "hide"}
        onChange={(on) => setQuery({ outliers: on ? "hide" : "" })}
      />
      <Switch label="Log scale" on={metric.log} onChange={(on) => setQuery({ scale: on ? "log" : "linear" })} />
    </>
  );
}
