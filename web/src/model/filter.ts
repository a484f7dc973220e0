// Choosing and ordering the rows of the trial table.
import type { Dimension } from "./dimension";
import type { Trial } from "./trial";

export type Test = (trial: Trial) => boolean;

/** A dimension's key, and the range chosen on its axis. NaN to NaN is the place of trials that have no value. */
export type Brush = [key: string, low: number, high: number];

export const writeBrushes = (brushes: Brush[]): string => brushes.map((brush) => brush.join("~")).join("\n");

export function readBrushes(text = ""): Brush[] {
  return [...text.matchAll(/^(.+)~([^~\n]+)~([^~\n]+)$/gm)].map(([, key = "", low, high]) => [
    key,
    Number(low),
    Number(high),
  ]);
}

/** The numbers of the ticked trials. */
export const readPicks = (text = ""): number[] => text.match(/\d+/g)?.map(Number) ?? [];

/** A bound has been through an axis's arithmetic, which makes 127.99999999999986 of 128. */
const SLACK = 1e-12;

export const widened = ([, low, high]: Brush): [number, number] => [
  low - Math.abs(low) * SLACK,
  high + Math.abs(high) * SLACK,
];

/** A trial must lie in one of the ranges of each brushed dimension. */
export function brushTests(brushes: Brush[], dimensions: Dimension[]): Test[] {
  return dimensions.flatMap((dimension) => {
    const ranges = brushes.filter(([key]) => key === dimension.key).map(widened);
    const inside = (value: number) =>
      ranges.some(([low, high]) => (Number.isNaN(low) ? !Number.isFinite(value) : value >= low && value <= high));
    return ranges.length ? [(trial: Trial) => inside(dimension.value(trial))] : [];
  });
}

export const passing = (trials: Trial[], tests: Test[]): Trial[] =>
  tests.length ? trials.filter((trial) => tests.every((test) => test(trial))) : trials;

/** Trials whose key is NaN come last in either direction. */
export function sorted(trials: Trial[], keyOf: (trial: Trial) => number | string, descending: boolean): Trial[] {
  const keyed = trials.map((trial) => ({ trial, key: keyOf(trial) }));
  const known = keyed.filter(({ key }) => !Number.isNaN(key));
  known.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === descending ? 1 : -1));
  return [...known, ...keyed.filter(({ key }) => Number.isNaN(key))].map(({ trial }) => trial);
}
