// An axis of the parallel coordinates. If some trials have no value on it, they get a place of their own at its foot.
import type { Dimension } from "../model/dimension";
import { type Brush, widened } from "../model/filter";
import { fits, place, ruler, valueAt } from "../model/scale";
import type { Trial } from "../model/trial";
import { axis, extent, type Range, tickText } from "./axis";
import type { Palette } from "./palette";

/** As shares of the part of the axis that holds values. */
const FOOT_DEPTH = 0.2;
/** A brush that ends this near to an end of the axis means that end. */
const SNAP = 0.015;

export interface Track {
  option(palette: Palette): { axisLabel: object };
  position(trial: Trial): number;
  /** Between a range dragged on the axis and what it means. */
  brushes(dragged: Range): Brush[];
  range(brush: Brush): Range;
}

export const absenceLabel = ({ key }: Dimension): string => (key.startsWith("param.") ? "inactive" : "no value");

const footBrush = ({ key }: Dimension): Brush => [key, Number.NaN, Number.NaN];

function categoryTrack(dimension: Dimension, categories: string[], hasFoot: boolean): Track {
  const first = Number(hasFoot);
  const shown = hasFoot ? [`(${absenceLabel(dimension)})`, ...categories] : categories;
  return {
    option: (palette) => axis(palette, { ...dimension, categories: shown }),
    position: (trial) => (fits(dimension.value(trial)) ? first + dimension.value(trial) : 0),
    brushes: ([low, high]) => [
      ...(hasFoot && low < first ? [footBrush(dimension)] : []),
      ...(high >= first ? [[dimension.key, Math.max(0, low - first), high - first] as Brush] : []),
    ],
    range: ([, low, high]) => (Number.isNaN(low) ? [0, 0] : [first + low, first + high]),
  };
}

function numberTrack(dimension: Dimension, ends: Range, hasFoot: boolean): Track {
  const { shareOf, at } = ruler(dimension, ends);
  const foot = at(-FOOT_DEPTH);
  const snapped = (placed: number) =>
    valueAt(dimension, shareOf(placed) < SNAP ? ends[0] : shareOf(placed) > 1 - SNAP ? ends[1] : placed);
  const label = (tick: number, index: number) =>
    !index ? absenceLabel(dimension) : shareOf(tick) < -SNAP ? "" : tickText(dimension, tick, ends);
  return {
    option(palette) {
      const plain = axis(palette, dimension, ends);
      const axisLabel = { ...plain.axisLabel, showMinLabel: true, formatter: label };
      return hasFoot ? { ...plain, min: foot, axisLabel } : plain;
    },
    position: (trial) => (fits(dimension.value(trial)) ? place(dimension, dimension.value(trial)) : foot),
    brushes: ([low, high]) => [
      ...(hasFoot && shareOf(low) < -FOOT_DEPTH / 2 ? [footBrush(dimension)] : []),
      ...(shareOf(high) > -SNAP ? [[dimension.key, snapped(low), snapped(high)] as Brush] : []),
    ],
    range: (brush) =>
      Number.isNaN(brush[1])
        ? [at(-FOOT_DEPTH - SNAP), at(-FOOT_DEPTH * 0.6)]
        : (widened(brush).map((value) => place(dimension, value)) as Range),
  };
}

export function trackOf(dimension: Dimension, trials: Trial[]): Track {
  const hasFoot = trials.some((trial) => !fits(dimension.value(trial)));
  return dimension.categories
    ? categoryTrack(dimension, dimension.categories, hasFoot)
    : numberTrack(dimension, extent(dimension, trials), hasFoot);
}
