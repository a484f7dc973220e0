import { useMemo } from "preact/hooks";
import type { Dimension, Space } from "../../model/dimension";
import type { Trial } from "../../model/trial";
import { plottable } from "../../plots/figure";
import { setQuery, useQuery } from "../../state/route";
import { Select, Switch } from "../../ui/Select";

/** Positive results that differ by more than this factor start on a logarithmic scale. */
const WIDE_RATIO = 1000;

/** Tukey's fences. No value is too good to be shown. */
function fences(ascending: Float64Array, { direction }: Dimension): [number, number] {
  const lower = ascending[Math.floor((ascending.length - 1) / 4)] ?? -Infinity;
  const upper = ascending[Math.ceil((3 * (ascending.length - 1)) / 4)] ?? Infinity;
  const reach = 1.5 * (upper - lower);
  return [direction === "minimize" ? -Infinity : lower - reach, direction === "maximize" ? Infinity : upper + reach];
}

/** The metric that the address names, on the scale that it asks for. */
export function useMetric(space: Space, trials: Trial[] | undefined): Dimension {
  const query = useQuery();
  const metric = space.metrics.find(({ name }) => name === query.metric) ?? space.objective;
  const values = useMemo(
    () => Float64Array.from(plottable(trials ?? [], metric), metric.value).sort(),
    [metric, trials],
  );
  const least = values[0] ?? 0;
  const log = query.scale ? query.scale === "log" : least > 0 && (values.at(-1) ?? 0) / least > WIDE_RATIO;
  const [low, high] = query.outliers === "hide" ? fences(values, metric) : [];
  return useMemo(() => ({ ...metric, log, low, high }), [metric, log, low, high]);
}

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
