// What a plot hands to Chart, and the pieces that plots share.
import type { EChartsOption, SeriesOption } from "echarts";
import { type Dimension, display } from "../model/dimension";
import { plural } from "../model/format";
import { fits } from "../model/scale";
import { stateLabel } from "../model/states";
import { hasResult, type Trial } from "../model/trial";
import { trialLink } from "../state/route";
import type { Palette } from "./palette";

/** What is said about a mark under the pointer, and where a click on it leads. */
export interface Tip {
  title: string;
  facts: [string, string][];
  address?: string;
}

export interface Layer {
  series: SeriesOption;
  /** The index is undefined for the line between points. */
  tip?: (index: number | undefined) => Tip | undefined;
}

/** The ranges brushed on an axis of the parallel coordinates. */
export interface AxisSelection {
  parallelAxisId: string;
  intervals: [number, number][];
}

export interface Figure {
  option: EChartsOption;
  layers: Layer[];
  selections?: AxisSelection[];
}

const MOST_TIP_FACTS = 12;
/** From this many marks on, they are drawn as one shape. */
const CROWD = 1000;

export const isOutlier = (value: number, { low = -Infinity, high = Infinity }: Dimension): boolean =>
  value < low || value > high;

/** The valid results that have a place on all these axes. */
export const plottable = (trials: Trial[], ...axes: Dimension[]): Trial[] =>
  trials.filter(
    (trial) =>
      hasResult(trial) &&
      !trial.invalidated &&
      axes.every((axis) => fits(axis.value(trial)) && !isOutlier(axis.value(trial), axis)),
  );

/** Owns up to results that a plot does not show. */
export function omissions(trials: Trial[], shown: Trial[]): string {
  const results = trials.filter(hasResult);
  const invalid = results.filter(({ invalidated }) => invalidated).length;
  const missing = results.length - shown.length;
  const causes = [invalid && "invalidated", missing > invalid && "missing, not finite or outlying"];
  return missing ? `${plural(missing, "result")} not shown: ${causes.filter(Boolean).join(", ")}` : "";
}

/** At most `most` items, evenly spread, and the first among them. */
export function thinned<T>(items: T[], most: number): T[] {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, position) => position % stride === 0);
}

export const plane = (xAxis: object, yAxis: object): EChartsOption => ({
  grid: { left: 4, right: 16, top: 12, bottom: 4, outerBoundsMode: "same", outerBoundsContain: "all" },
  xAxis,
  yAxis,
});

function trialTip(trial: Trial | undefined, dimensions: Dimension[]): Tip | undefined {
  if (!trial) return undefined;
  const facts = dimensions.slice(0, MOST_TIP_FACTS).map((one): [string, string] => [one.label, display(one, trial)]);
  return { title: `#${trial.number} · ${stateLabel(trial.state)}`, facts, address: trialLink(trial) };
}

export interface Placement {
  x: (trial: Trial) => number;
  y: (trial: Trial) => number;
  /** What a tip lists. */
  about: Dimension[];
}

/** A mark for each trial. */
function dots(name: string, trials: Trial[], { x, y, about }: Placement, itemStyle: object, shape: object = {}): Layer {
  return {
    series: {
      type: "scatter",
      name,
      data: trials.map((trial) => [x(trial), y(trial)]),
      symbolSize: trials.length > CROWD ? 3 : 7,
      large: true,
      largeThreshold: CROWD,
      progressive: 0,
      clip: false,
      itemStyle,
      ...shape,
    },
    tip: (index) => trialTip(trials[index ?? -1], about),
  };
}

/** Marks of one colour, with triangles for the trials that were stopped early. */
export function outcomeDots(name: string, trials: Trial[], placement: Placement, style: object, shape = {}): Layer[] {
  const inState = (state: string) => trials.filter((trial) => trial.state === state);
  return [
    dots(name, inState("Succeeded"), placement, style, shape),
    dots(`${name}, stopped`, inState("EarlyStopped"), placement, style, { ...shape, symbol: "triangle" }),
  ];
}

/** The same marks in every plot: results, those stopped early, those outside the constraints, and a ring on the best. */
export function resultDots(palette: Palette, trials: Trial[], placement: Placement, best?: string): Layer[] {
  const feasible = trials.filter((trial) => trial.feasible);
  const inState = (state: string) => feasible.filter((trial) => trial.state === state);
  const ring = { color: "transparent", borderColor: palette.text, borderWidth: 1.5, opacity: 1 };
  return [
    dots(
      "infeasible",
      trials.filter((trial) => !trial.feasible),
      placement,
      { color: palette.neutral },
      { symbol: "diamond" },
    ),
    dots("stopped", inState("EarlyStopped"), placement, { color: palette.warn }, { symbol: "triangle" }),
    dots("succeeded", inState("Succeeded"), placement, { color: palette.accent, opacity: 0.8 }),
    dots(
      "best",
      trials.filter((trial) => trial.name === best),
      placement,
      ring,
      { symbolSize: 14, z: 5 },
    ),
  ];
}

/** A line that the pointer ignores. A null breaks it. */
export function stroke(name: string, data: (number | null)[][], lineStyle: object, more: object = {}): Layer {
  return { series: { type: "line", name, data, lineStyle, showSymbol: false, silent: true, ...more } };
}
