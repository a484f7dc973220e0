// What the switches Log scale and Hide outliers do to a metric's axis.
import { useMemo } from "preact/hooks";
import type { Dimension } from "../model/dimension";
import { scaleFor } from "../model/scale";
import type { Trial } from "../model/trial";
import { useQuery } from "../state/route";
import { plottable } from "./figure";

/** Positive results that differ by more than this factor start on a logarithmic scale. */
const WIDE_RATIO = 1000;

/** Tukey's fences. No value is too good to be shown. */
function fences(ascending: Float64Array, { direction }: Dimension): [number, number] {
  const lower = ascending[Math.floor((ascending.length - 1) / 4)] ?? -Infinity;
  const upper = ascending[Math.ceil((3 * (ascending.length - 1)) / 4)] ?? Infinity;
  const reach = 1.5 * (upper - lower);
  return [direction === "minimize" ? -Infinity : lower - reach, direction === "maximize" ? Infinity : upper + reach];
}

/** The metric on the scale that the address asks for. The trials named in `spared`, with spaces, are no outliers. */
export function useScaled(metric: Dimension, trials: Trial[], spared = ""): Dimension {
  const { scale, outliers } = useQuery();
  return useMemo(() => {
    const results = plottable(trials, metric);
    const values = Float64Array.from(results, metric.value).sort();
    const least = values[0] ?? 0;
    const log = scale ? scale === "log" : least > 0 && (values.at(-1) ?? 0) / least > WIDE_RATIO;
    if (outliers !== "hide") return { ...metric, ...scaleFor(log, values) };
    const names = new Set(spared.split(" "));
    const kept = [...fences(values, metric), ...results.filter(({ name }) => names.has(name)).map(metric.value)];
    const ends = Float64Array.from(kept).sort();
    return { ...metric, ...scaleFor(log, values), low: ends[0], high: ends.at(-1) };
  }, [metric, trials, spared, scale, outliers]);
}
