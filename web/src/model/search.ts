// The words that filter the trial table.
import { COST, type Dimension, display, measure, REVISION } from "./dimension";
import type { Test } from "./filter";
import { parseNumber } from "./format";
import { stateLabel } from "./states";
import { duration, type Trial } from "./trial";

export interface Term {
  test: Test;
  /** What to say if no trial passes. */
  hint: string;
}

const NUMBER = measure("number", ({ number }) => number, true);
const STATE: Dimension = { ...measure("state", () => Number.NaN), text: ({ state }) => stateLabel(state) };
const GENERAL = [NUMBER, STATE, COST, REVISION, measure("duration", (trial) => duration(trial) / 1000)];

/** Whether a value that is less than, equal to and greater than the bound passes. */
const OPERATORS: Record<string, [boolean, boolean, boolean]> = {
  "<": [true, false, false],
  "<=": [true, true, false],
  "=": [false, true, false],
  ">=": [false, true, true],
  ">": [false, false, true],
  "!=": [true, false, true],
};
const SPELLINGS: Record<string, string> = {
  "==": "=",
  "=<": "<=",
  "≤": "<=",
  "=>": ">=",
  "≥": ">=",
  "≠": "!=",
  "<>": "!=",
};
const TOKEN = /"([^"]*)"?|'([^']*)'?|(==|=[<>]|<>|[<>!]=|[<>=≤≥≠])|((?:[^\s<>=!≤≥≠…]|!(?!=))+)/g;
/** These join words, as a space does. */
const JOINING = /^(and|&&?|[·,;])$/i;

const fold = (text = ""): string => text.toLowerCase();

/** A number also equals what the table shows for it. */
function equality(dimension: Dimension, wanted: string): Test {
  const [folded, bound] = [fold(wanted), parseNumber(wanted)];
  return (trial) => {
    const text = dimension.text(trial);
    const value = parseNumber(text);
    if (value === bound || (text !== undefined && fold(text) === folded)) return true;
    return Math.abs(value / bound - 1) < 1e-3 && parseNumber(display(dimension, trial)) === bound;
  };
}

function comparison(dimension: Dimension, [less, equal, greater]: boolean[], wanted: string): Term {
  const [equals, bound] = [equality(dimension, wanted), parseNumber(wanted)];
  const test = (trial: Trial) => {
    if (equals(trial)) return !!equal;
    const value = parseNumber(dimension.text(trial));
    return !!(less && greater) || !!(less && value < bound) || !!(greater && value > bound);
  };
  if (less !== greater && Number.isNaN(bound)) return { test, hint: `“${wanted}” is not a number.` };
  const choices = dimension.categories && ` Its values are ${dimension.categories.slice(0, 20).join(", ")}.`;
  return { test, hint: `No trial has such a value of ${dimension.name}.${choices ?? ""}` };
}

function occurrence(word: string, dimensions: Dimension[]): Term {
  const number = /^#(\d+)$/.exec(word)?.[1];
  if (number) return { test: equality(NUMBER, number), hint: `There is no trial ${word}.` };
  const folded = fold(word);
  const has = (text?: string) => fold(text).includes(folded);
  const equalities = Number.isFinite(parseNumber(word)) ? dimensions.map((one) => equality(one, word)) : [];
  const texts = [STATE, ...dimensions];
  return {
    test: (trial) =>
      has(trial.name) || texts.some(({ text }) => has(text(trial))) || equalities.some((equals) => equals(trial)),
    hint: `“${word}” is in no trial's name, state or values.`,
  };
}

/** Either side may be the name. With neither, it is text that holds such a sign. */
function relation(left: string, operator: string, right: string, dimensions: Dimension[]): Term {
  const all = [...dimensions, ...GENERAL];
  const named = (word: string) =>
    all.find(({ name, key }) => name === word || key === word) ?? all.find(({ name }) => fold(name) === fold(word));
  const outcomes = OPERATORS[SPELLINGS[operator] ?? operator] ?? [];
  const [first, second] = [named(left), named(right)];
  if (first) return comparison(first, outcomes, right);
  if (second) return comparison(second, [...outcomes].reverse(), left);
  const names = all.map(({ name }) => name).join(", ");
  const hint = `${left ? `“${left}” is not a name` : `${operator} needs a name before it`}. The names are ${names}.`;
  return { ...occurrence(left + operator + right, dimensions), hint };
}

/** Each term is a comparison, such as lr<0.01 or 1<layers<=4, a number such as #81, or text to find. */
export function readSearch(search: string, dimensions: Dimension[]): Term[] {
  const spaced = dimensions.filter(({ name }) => /\s/.test(name) && !search.includes(`"${name}"`));
  const quoted = spaced.reduce((text, { name }) => text.split(name).join(`"${name}"`), search.replaceAll("−", "-"));
  const tokens = [...quoted.matchAll(TOKEN)]
    .filter(([token]) => !JOINING.test(token))
    .map(([, double, single, operator, bare]) => ({ operator, word: double ?? single ?? bare?.replace(/[,;]$/, "") }));
  return tokens.flatMap(({ operator, word = "" }, at) => {
    const [before, after] = [tokens[at - 1], tokens[at + 1]];
    // A comparison that is still being typed keeps every trial.
    if (operator)
      return after?.word === undefined ? [] : [relation(before?.word ?? "", operator, after.word, dimensions)];
    return before?.operator || after?.operator ? [] : [occurrence(word, dimensions)];
  });
}

export const whyNothingMatches = (terms: Term[], trials: Trial[]): string =>
  terms.find(({ test }) => !trials.some(test))?.hint ?? "No trial passes all the filters at once.";
