import { type Dimension, measure } from "../model/dimension";
import { formatNumber, MOST_DIGITS } from "../model/format";
import { abbreviate, shorten } from "../model/names";
import { fits, place, valueAt } from "../model/scale";
import type { Trial } from "../model/trial";
import type { Palette } from "./palette";

/** In placed values. */
export type Range = [low: number, high: number];

export const positionOn =
  (dimension: Dimension) =>
  (trial: Trial): number =>
    place(dimension, dimension.value(trial));

/** For an axis of whole numbers that are no property of a trial. */
export const counting = (name: string): Dimension => measure(name, () => Number.NaN, true);

/** A parameter's bounds, widened to hold the trials, which may lie outside them. */
export function extent(dimension: Dimension, trials: Trial[]): Range {
  if (dimension.categories) return [-0.5, dimension.categories.length - 0.5];
  const values = [...(dimension.bounds ?? []), ...trials.map(dimension.value)].filter(fits);
  const [low, high] = [Math.min, Math.max].map((pick) =>
    place(
      dimension,
      values.reduce((found, value) => pick(found, value), values[0] ?? 1),
    ),
  ) as Range;
  if (low < high) return [low, high];
  const reach = Math.abs(low) || 1;
  return dimension.log && !dimension.knee ? [low / 2, low * 2] : [low - reach, low + reach];
}

/** The ticks that ECharts picks are round, so only the ends of a range need shortening. */
export function tickText(dimension: Dimension, tick: number, range?: Range): string {
  const isEnd = range?.some((end) => Math.abs(tick - end) <= Math.abs(end) * 10 ** -MOST_DIGITS);
  return formatNumber(valueAt(dimension, tick), isEnd ? dimension.digits : MOST_DIGITS);
}

/** Without a range, the axis fits the data. */
export function axis(palette: Palette, dimension: Dimension, range?: Range) {
  const { label, log, knee, integer, categories } = dimension;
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
  if (categories) return { ...common, type: "category", data: abbreviate(categories, 16), axisLabel: ticks };
  return {
    ...common,
    type: log && !knee ? "log" : "value",
    scale: true,
    min: range?.[0],
    max: range?.[1],
    minInterval: integer || knee ? 1 : undefined,
    axisLabel: { ...ticks, formatter: (tick: number) => tickText(dimension, tick, range) },
  };
}

/** Names that take more room than this, side by side, would hide each other. */
const MOST_LEVEL_CHARACTERS = 24;

/** For an axis that runs across. */
export function slanted(option: ReturnType<typeof axis>): object {
  const names = "data" in option ? (option.data ?? []) : [];
  if (names.join("").length <= MOST_LEVEL_CHARACTERS) return option;
  return { ...option, axisLabel: { ...option.axisLabel, rotate: 35, interval: 0 } };
}
