// What a plot hands to Chart, and the pieces that plots share.
import type { EChartsOption, SeriesOption } from "echarts";
import { type Dimension, display } from "../model/dimension";
import { formatNumber, plural, shorten } from "../model/format";
import { stateLabel } from "../model/states";
import { hasResult, type Trial, trialLink } from "../model/trial";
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

/** Beyond this, an axis's own arithmetic overflows. */
const LARGEST = 1e150;
const MOST_TIP_FACTS = 12;
/** From this many marks on, they are drawn as one shape. */
const CROWD = 1000;

export const fits = (value: number, log = false): boolean => Math.abs(value) < LARGEST && (!log || value > 0);

export const isOnScale = (
  value: number,
  { log, low = -Infinity, high = Infinity }: Pick<Dimension, "log" | "low" | "high">,
): boolean => fits(value, log) && value >= low && value <= high;

/** The finished trials that have a place on all these axes. */
export const plottable = (trials: Trial[], ...axes: Dimension[]): Trial[] =>
  trials.filter((trial) => hasResult(trial) && axes.every((axis) => isOnScale(axis.value(trial), axis)));

/** Owns up to results that a plot cannot show. */
export function omissions(trials: Trial[], shown: Trial[]): string {
  const missing = trials.filter(hasResult).length - shown.length;
  return missing ? `${plural(missing, "result")} not shown: missing, not finite or off the scale` : "";
}

/** At most `most` items, evenly spread, and the first among them. */
export function thinned<T>(items: T[], most: number): T[] {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, position) => position % stride === 0);
}

/** A parameter's bounds, widened to hold the trials: Hyperband's resource may lie outside them. */
export function extent(dimension: Dimension, trials: Trial[]): [number, number] {
  if (dimension.categories) return [-0.5, dimension.categories.length - 0.5];
  let [low, high] = dimension.bounds ?? [Infinity, -Infinity];
  for (const trial of trials) {
    const value = dimension.value(trial);
    if (!fits(value, dimension.log)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  if (low < high) return [low, high];
  const only = low === high ? low : 1;
  return dimension.log ? [only / 2, only * 2] : [only - (Math.abs(only) || 1), only + (Math.abs(only) || 1)];
}

type Scale = Pick<Dimension, "label" | "log" | "integer" | "categories">;

/** Without a range, the axis fits the data. */
export function axis(palette: Palette, { label, log, integer, categories }: Scale, range?: [number, number]): object {
  const common = {
    name: shorten(label, 40),
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: palette.muted },
    axisLine: { show: false },
    axisTick: { show: false },
    splitLine: { show: true, lineStyle: { color: palette.line } },
  };
  const ticks = { color: palette.muted, fontSize: 11, hideOverlap: true };
  if (categories)
    return {
      ...common,
      type: "category",
      data: categories,
      axisLabel: { ...ticks, formatter: (text: string) => shorten(text, 16) },
    };
  return {
    ...common,
    type: log ? "log" : "value",
    scale: true,
    min: range?.[0],
    max: range?.[1],
    minInterval: integer ? 1 : undefined,
    axisLabel: { ...ticks, formatter: (value: number) => formatNumber(value, 4) },
  };
}

export const plane = (xAxis: object, yAxis: object): EChartsOption => ({
  grid: { left: 4, right: 16, top: 12, bottom: 4, outerBoundsMode: "same", outerBoundsContain: "all" },
  xAxis,
  yAxis,
});

export function trialTip(trial: Trial | undefined, dimensions: Dimension[]): Tip | undefined {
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
export function dots(
  name: string,
  trials: Trial[],
  { x, y, about }: Placement,
  itemStyle: object,
  shape: object = {},
): Layer {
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
