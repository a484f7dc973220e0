// Where a value lies on an axis.

export interface Scale {
  log: boolean;
  /** Set if a logarithmic axis has to hold zero or negative values. It is linear between ±knee, and mirrored below. */
  knee?: number;
}

/** Beyond this, an axis's own arithmetic overflows. */
const LARGEST = 1e150;

export const fits = (value: number): boolean => Math.abs(value) < LARGEST;

/** A scale with a place for each of the values. */
export function scaleFor(log: boolean, values: Iterable<number>): Scale {
  let least = Infinity;
  let allPositive = true;
  for (const value of log ? values : []) {
    if (!fits(value)) continue;
    allPositive &&= value > 0;
    if (value) least = Math.min(least, Math.abs(value));
  }
  const decade = least < Infinity ? Math.floor(Math.log10(Math.max(least, 1 / LARGEST))) : 0;
  return { log, knee: allPositive ? undefined : 10 ** decade };
}

/** The value as ECharts is given it. It has no scale with a knee, so that one is drawn as a linear one of decades. */
export function place({ knee }: Scale, value: number): number {
  if (!knee) return value;
  return Math.abs(value) < knee ? value / knee : Math.sign(value) * (1 + Math.log10(Math.abs(value) / knee));
}

export function valueAt({ knee }: Scale, placed: number): number {
  if (!knee) return placed;
  return Math.abs(placed) < 1 ? placed * knee : Math.sign(placed) * knee * 10 ** (Math.abs(placed) - 1);
}

/** Between placed values and shares of the way along an axis with these ends. */
export function ruler({ log, knee }: Scale, [low, high]: [number, number]) {
  const [straighten, bend] = log && !knee ? [Math.log, Math.exp] : [Number, Number];
  const [start, length] = [straighten(low), straighten(high) - straighten(low)];
  return {
    shareOf: (placed: number): number => (straighten(placed) - start) / length,
    at: (share: number): number => bend(start + share * length),
  };
}

/** Whether a list such as 1e-5, 1e-4, ... 0.1 is spread more evenly by its logarithms. */
export function isGeometric(values: number[]): boolean {
  const sizes = values.filter((value) => value > 0).sort((a, b) => a - b);
  const [least = 1, middle = 1, greatest = 1] = [sizes[0], sizes[(sizes.length - 1) >> 1], sizes.at(-1)];
  if (values.length < 3 || values.some((value) => value < 0) || greatest < 30 * least) return false;
  const offCentre = (log: boolean) => Math.abs(ruler({ log }, [least, greatest]).shareOf(middle) - 0.5);
  return offCentre(true) <= offCentre(false);
}
