// Choosing and ordering the rows of the trial table.
import type { Dimension } from "./dimension";
import { parseNumber } from "./format";
import type { Trial } from "./trial";

type Test = (trial: Trial) => boolean;

/** A dimension's key, and the range chosen on its axis. */
export type Brush = [key: string, low: number, high: number];

export const writeBrushes = (brushes: Brush[]): string => brushes.map((brush) => brush.join("~")).join("\n");

export function readBrushes(text = ""): Brush[] {
  return [...text.matchAll(/^(.+)~([^~\n]+)~([^~\n]+)$/gm)].map(([, key = "", low, high]) => [
    key,
    Number(low),
    Number(high),
  ]);
}

/** A trial must lie in one of the ranges of each brushed dimension. */
export function brushTests(brushes: Brush[], dimensions: Dimension[]): Test[] {
  return dimensions.flatMap((dimension) => {
    const ranges = brushes.filter(([key]) => key === dimension.key);
    const inside = (value: number) => ranges.some(([, low, high]) => value >= low && value <= high);
    return ranges.length ? [(trial: Trial) => inside(dimension.value(trial))] : [];
  });
}

function comparison(dimension: Dimension, operator: string, wanted: string): Test {
  const bound = parseNumber(wanted);
  return (trial) => {
    const text = dimension.text(trial);
    const value = parseNumber(text);
    const equal = text === wanted || value === bound;
    if (operator === "!=") return !equal;
    return (
      (operator.endsWith("=") && equal) ||
      (operator[0] === "<" && value < bound) ||
      (operator[0] === ">" && value > bound)
    );
  };
}

/** Each word is a comparison, such as lr<0.01, or text to find in the name or a value. */
export function searchTests(search: string, dimensions: Dimension[]): Test[] {
  const words = search.replace(/\s*([<>!]?=|[<>])\s*/g, "$1").split(/\s+/);
  return words.filter(Boolean).map((word) => {
    const [, name, operator = "", wanted = ""] = /^(.+?)([<>!]?=|[<>])(.+)$/.exec(word) ?? [];
    const dimension = dimensions.find((candidate) => candidate.name === name || candidate.key === name);
    if (dimension) return comparison(dimension, operator, wanted);
    const has = (text?: string) => text?.toLowerCase().includes(word.toLowerCase()) ?? false;
    return (trial) => has(trial.name) || dimensions.some((candidate) => has(candidate.text(trial)));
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
