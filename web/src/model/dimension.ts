// Parameters and metrics, seen alike: as a column of the table and as an axis of a plot.
import type { Direction, Experiment, Parameter } from "../api/types";
import { isActiveAt } from "./conditions";
import { DIGITS, digitsToTellApart, formatNumber, formatValue, NOTHING, parseNumber } from "./format";
import { isGeometric, type Scale, scaleFor } from "./scale";
import { hasResult, type Trial } from "./trial";

export interface Dimension extends Scale {
  /** Unique, as in an export: param.NAME or metric.NAME. */
  key: string;
  name: string;
  /** The name, and which report counts where that is not obvious. */
  label: string;
  /** Significant digits that tell its values apart. */
  digits: number;
  integer?: boolean;
  categories?: string[];
  bounds?: [number, number];
  /** Plots leave out values beyond these. */
  low?: number;
  high?: number;
  /** Set for an objective. */
  direction?: Direction;
  /** As the service wrote it. */
  text(trial: Trial): string | undefined;
  /** The number, or the position in `categories`; NaN if there is none. */
  value(trial: Trial): number;
}

export interface Space {
  parameters: Dimension[];
  /** The objectives come first. */
  metrics: Dimension[];
  objective: Dimension;
}

/** A trial that ran before an edit may lack the parameter, or lie outside its range or list. */
function parameterDimension(parameter: Parameter, all: Parameter[], trials: Trial[]): Dimension {
  const { name, parameterType, feasibleSpace } = parameter;
  const { list, min, max, distribution } = feasibleSpace;
  const takesDefault = ({ parameters }: Trial) =>
    parameter.default !== undefined && isActiveAt(parameter, all, (one) => parameters.get(one.name) ?? one.default);
  const text = (trial: Trial) => trial.parameters.get(name) ?? (takesDefault(trial) ? parameter.default : undefined);
  const common = { key: `param.${name}`, name, label: name, text };
  const numbers = (list ?? [min, max]).map(parseNumber);
  if (list && (parameterType === "categorical" || !numbers.every(Number.isFinite))) {
    const categories = [...new Set([...list, ...trials.map(text)])].filter((entry) => entry !== undefined);
    const positions = new Map<string | undefined, number>(categories.map((entry, position) => [entry, position]));
    const value = (trial: Trial) => positions.get(text(trial)) ?? Number.NaN;
    return { ...common, log: false, digits: DIGITS, categories, value };
  }
  const value = (trial: Trial) => parseNumber(text(trial));
  const log = distribution?.startsWith("log") || isGeometric(numbers);
  return {
    ...common,
    ...scaleFor(log, log ? [...numbers, ...trials.map(value)] : []),
    digits: digitsToTellApart(numbers, list ? 0 : 3),
    integer: parameterType === "int",
    bounds: [Math.min(...numbers), Math.max(...numbers)],
    value,
  };
}

/** Which of a trial's reports is shown, for a metric that is no objective. */
function strategyOf({ metadata, spec: { objective } }: Experiment, name: string): string {
  const defaults: string[] = JSON.parse(metadata.annotations?.["trimpot/default-strategies"] ?? "[]");
  const stored = objective.metricStrategies?.find((entry) => entry.name === name)?.value ?? "latest";
  return stored === "atBest" || (stored !== "latest" && defaults.includes(name)) ? "at best" : stored;
}

function metricDimension(experiment: Experiment, name: string, results: Trial[]): Dimension {
  const { objective } = experiment.spec;
  const strategy = strategyOf(experiment, name);
  const further = objective.additionalObjectives?.find((entry) => entry.name === name);
  const direction = name === objective.objectiveMetricName ? objective.type : further?.type;
  const value = (trial: Trial) => parseNumber(trial.values.get(name));
  return {
    key: `metric.${name}`,
    name,
    label: direction || strategy === "latest" ? name : `${name} (${strategy})`,
    log: false,
    digits: digitsToTellApart(results.map(value)),
    direction,
    text: (trial) => trial.values.get(name)?.toString(),
    value,
  };
}

export function spaceOf(experiment: Experiment, trials: Trial[]): Space {
  const { objective: declared, parameters = [] } = experiment.spec;
  const { objectiveMetricName, additionalObjectives = [], constraints = [], additionalMetricNames = [] } = declared;
  const others = new Set([
    ...[...additionalObjectives, ...constraints].map(({ name }) => name),
    ...additionalMetricNames,
  ]);
  others.delete(objectiveMetricName);
  const results = trials.filter(hasResult);
  const objective = metricDimension(experiment, objectiveMetricName, results);
  return {
    parameters: parameters.map((parameter) => parameterDimension(parameter, parameters, trials)),
    metrics: [objective, ...[...others].map((name) => metricDimension(experiment, name, results))],
    objective,
  };
}

/** A number that every trial has, whatever the space. */
export const measure = (name: string, value: (trial: Trial) => number, integer = false): Dimension => ({
  key: name,
  name,
  label: name,
  log: false,
  digits: DIGITS,
  integer,
  text: (trial) => (Number.isNaN(value(trial)) ? undefined : String(value(trial))),
  value,
});

export const COST = measure("cost", ({ cost }) => cost);
export const REVISION = measure("revision", ({ revision }) => revision, true);

/** A category keeps its spelling; a number is shortened. */
export function display(dimension: Dimension, trial: Trial): string {
  const text = dimension.text(trial);
  return dimension.categories ? (text ?? NOTHING) : formatValue(text, dimension.digits);
}

/** Without the other trials at hand, it is given more digits than most columns need. */
export function bestText({ spec, status }: Experiment, digits = DIGITS + 2): string {
  const value = status.bestValues?.[spec.objective.objectiveMetricName];
  return typeof value === "number" ? formatNumber(value, digits) : (value ?? NOTHING);
}
