import { useMemo } from "preact/hooks";
import type { Dimension, Space } from "../../model/dimension";
import type { Trial } from "../../model/trial";
import { extent, plottable } from "../../plots/figure";
import { setQuery, useQuery } from "../../state/route";
import { Select } from "../../ui/Select";

/** Positive results that differ by more than this factor start on a logarithmic scale. */
const WIDE_RATIO = 1000;

/** The metric and the scale that the address names. */
export function useMetric(space: Space, trials: Trial[] | undefined): Dimension {
  const query = useQuery();
  const metric = space.metrics.find(({ name }) => name === query.metric) ?? space.objective;
  const wide = useMemo(() => {
    const [low, high] = extent(metric, plottable(trials ?? [], metric));
    return low > 0 && high / low > WIDE_RATIO;
  }, [metric, trials]);
  const log = query.scale ? query.scale === "log" : wide;
  return useMemo(() => ({ ...metric, log }), [metric, log]);
}

export function MetricTools({ space, metric }: { space: Space; metric: Dimension }) {
  const names = space.metrics.map(({ name }) => name);
  return (
    <>
      {names.length > 1 && (
        <Select label="Metric" value={metric.name} choices={names} onChange={(name) => setQuery({ metric: name })} />
      )}
      <label class="inline">
        <input
          type="checkbox"
          checked={metric.log}
          onChange={() => setQuery({ scale: metric.log ? "linear" : "log" })}
        />
        Log scale
      </label>
    </>
  );
}
