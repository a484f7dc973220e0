// Numbers, names, scales, ranks, lanes and filters: what is shown is what is so.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Experiment, Parameter } from "../src/api/types";
import { display, spaceOf } from "../src/model/dimension";
import { brushTests, passing, readBrushes, writeBrushes } from "../src/model/filter";
import { digitsToTellApart, formatNumber } from "../src/model/format";
import { lanesOf } from "../src/model/lanes";
import { abbreviate } from "../src/model/names";
import { ranked } from "../src/model/ranking";
import { isGeometric, place, scaleFor, valueAt } from "../src/model/scale";
import { readSearch, whyNothingMatches } from "../src/model/search";
import type { Trial } from "../src/model/trial";
import { trackOf } from "../src/plots/track";
import { seeded } from "./random";

const PARAMETERS: Parameter[] = [
  { name: "lr", parameterType: "double", feasibleSpace: { min: "1e-5", max: "128", distribution: "logUniform" } },
  { name: "optimizer", parameterType: "categorical", feasibleSpace: { list: ["adam", "sgd", "a=b c"] } },
  {
    name: "momentum",
    parameterType: "double",
    feasibleSpace: { min: "0", max: "1" },
    when: [{ parameter: "optimizer", in: ["sgd"] }],
    default: "0.5",
  },
];
const TRIALS = [
  { lr: "0.00001", optimizer: "adam", loss: 0.123456789 },
  { lr: "0.005", optimizer: "sgd", momentum: "0", loss: 2 },
  { lr: "128", optimizer: "a=b c", loss: 2 },
  { lr: "0.02", optimizer: "sgd", loss: -1 },
].map(({ loss, ...point }, number) => ({
  number,
  name: `demo-${"wxyz"[number]}`,
  state: "Succeeded",
  parameters: new Map(Object.entries(point)),
  values: new Map([
    ["loss", loss],
    ["val acc", number],
  ]),
})) as Trial[];
const objective = { type: "minimize", objectiveMetricName: "loss", additionalMetricNames: ["val acc"] };
const SPACE = spaceOf({ metadata: {}, spec: { objective, parameters: PARAMETERS } } as Experiment, TRIALS);
const DIMENSIONS = [...SPACE.metrics, ...SPACE.parameters];

const named = (name: string) => DIMENSIONS.find((one) => one.name === name) ?? assert.fail(name);
const numbers = (trials: Trial[]) => trials.map(({ number }) => number);

test("rounding hides no result", () => {
  const texts = [0.9999987, 1.0000013, 0.1 + 0.2, 0.123456789, 1e-7, 0, 1234567].map((value) => formatNumber(value));
  assert.deepEqual(texts, ["0.9999987", "1.0000013", "0.3", "0.12346", "1e-7", "0", "1234567"]);
  const random = seeded(2);
  for (let round = 0; round < 300; round++) {
    const [centre, spread] = [(random() - 0.5) * 10 ** (12 * random() - 6), 10 ** (-7 * random())];
    const values = Array.from({ length: 15 }, () => centre * (1 + spread * random()));
    const digits = digitsToTellApart(values);
    assert.equal(new Set(values.map((value) => formatNumber(value, digits))).size, values.length, String(values));
  }
});

test("names that differ are shortened to names that differ", () => {
  const models = ["base", "large", "xsmall"].map((size) => `microsoft/deberta-v3-${size}`);
  for (const [at, short] of abbreviate(models, 16).entries())
    assert.ok(short.length <= 16 && models[at]?.endsWith(short.slice(1)), short);
  const random = seeded(3);
  for (let round = 0; round < 300; round++) {
    const names = Array.from({ length: 6 }, () =>
      Array.from({ length: 50 }, () => (random() < 0.03 ? "b" : "a")).join(""),
    );
    assert.equal(new Set(abbreviate(names, 12)).size, new Set(names).size);
  }
});

test("a logarithmic scale keeps the order of any values, and finds them again", () => {
  const values = [-1e6, -3, -0.002, 0, 1e-9, 0.5, 7e12];
  const scale = scaleFor(true, values);
  const placed = values.map((value) => place(scale, value));
  assert.deepEqual(
    [...new Set(placed)].sort((a, b) => a - b),
    placed,
  );
  for (const value of values)
    assert.ok(Math.abs(valueAt(scale, place(scale, value)) - value) <= Math.abs(value) * 1e-12);
  assert.equal(scaleFor(true, [1, Number.NaN, -Infinity]).knee, undefined);
});

test("a list gets a logarithmic axis if that spreads it better", () => {
  for (const list of [
    [1e-5, 1e-4, 1e-3, 0.01, 0.1],
    [0, 1e-5, 1e-3, 0.1],
    [1e-5, 1e-3, 0.1],
  ])
    assert.ok(isGeometric(list));
  for (const list of [
    [1, 50, 100],
    [1, 2, 3],
    [0.001, 1],
    [-1, 1, 1000],
  ])
    assert.ok(!isGeometric(list));
});

test("ties share a rank, and a metric with no direction starts at its greatest", () => {
  const ranks = (name: string, trials: Trial[]) =>
    ranked(trials, named(name)).map(({ trial, rank }) => [trial.number, rank]);
  assert.deepEqual(ranks("loss", TRIALS), [
    [3, 0],
    [0, 0.5],
    [1, 1],
    [2, 1],
  ]);
  assert.deepEqual(ranks("loss", TRIALS.slice(1, 3)), [
    [1, 0.5],
    [2, 0.5],
  ]);
  assert.deepEqual(ranks("val acc", TRIALS)[0], [3, 0]);
});

test("a default stands in only where the parameter is active", () => {
  assert.deepEqual(TRIALS.map(named("momentum").text), [undefined, "0", undefined, "0.5"]);
});

test("a brush reaches the ends of its axis, and the place of inactive trials", () => {
  function brushed(name: string, low: number, high: number) {
    const brushes = readBrushes(writeBrushes(trackOf(named(name), TRIALS).brushes([low, high])));
    return numbers(passing(TRIALS, brushTests(brushes, DIMENSIONS)));
  }
  assert.deepEqual(brushed("lr", 1, 127.99999999999986), [2]);
  assert.deepEqual(brushed("lr", 0.0000101, 0.001), [0]);
  const foot = trackOf(named("momentum"), TRIALS).position(TRIALS[0] as Trial);
  assert.deepEqual(brushed("momentum", foot, foot / 2), [0, 2]);
  assert.deepEqual(brushed("momentum", foot, 0.1), [0, 1, 2]);
  assert.deepEqual(brushed("momentum", -0.01, 1), [1, 3]);
});

test("the filter reads what people type", () => {
  const searches = {
    "optimizer==adam": [0],
    "Optimizer = SGD": [1, 3],
    "Loss<1": [0, 3],
    "0.001<lr<0.01": [1],
    "0.01 >= lr and loss≠2": [0],
    "lr>1e-5, loss<": [1, 2, 3],
    "#2": [2],
    "#1 · demo-x": [1],
    "1e-5": [0],
    "a=b c": [2],
    'optimizer="a=b c"': [2],
    "val acc>1": [2, 3],
    "loss=−1": [3],
    "state=succeeded number<1": [0],
    [display(named("loss"), TRIALS[0] as Trial)]: [0],
    [`loss=${display(named("loss"), TRIALS[0] as Trial)}`]: [0],
  };
  for (const [search, expected] of Object.entries(searches))
    assert.deepEqual(
      numbers(
        passing(
          TRIALS,
          readSearch(search, DIMENSIONS).map(({ test }) => test),
        ),
      ),
      expected,
      search,
    );
});

test("a filter that matches nothing says why", () => {
  const hints = {
    "los<1": /“los” is not a name.*loss, val acc, lr/,
    "lr<small": /not a number/,
    "optimizer=adamw": /adam, sgd/,
    "#81": /no trial #81/,
    "adam sgd": /at once/,
  };
  for (const [search, hint] of Object.entries(hints))
    assert.match(whyNothingMatches(readSearch(search, DIMENSIONS), TRIALS), hint);
});

test("workers that run short trials fill one lane each, and no bar hides another", () => {
  const random = seeded(4);
  const runs = [0, 1, 2].flatMap(() => {
    let time = 0;
    const second = (step: number) => {
      time += step;
      return Math.floor(time) * 1000;
    };
    return Array.from({ length: 100 }, () => ({ start: second(0.01), end: second(2 * random() ** 4) }));
  });
  const lanes = lanesOf(runs);
  assert.ok(lanes.length <= 3 && lanes.flat().length === runs.length);
  for (const lane of lanes)
    assert.ok(lane.every(({ start, end }, at) => start < end && start >= (lane[at - 1]?.end ?? 0)));
});
