// Parameters and metrics, seen alike: as a column of the table and as an axis of a plot.
import type { Direction, ExperimentSpec, Observed, Parameter } from "../api/types";
import { formatValue, NOTHING, parseNumber } from "./format";
import type { Trial } from "./trial";

export interface Dimension {
  /** Unique, as in an export: param.NAME or metric.NAME. */
  key: string;
  name: string;
  /** The name, and which report counts where that is not obvious. */
  label: string;
  log: boolean;
  integer?: boolean;
  categories?: string[];
  bounds?: [number, number];
  /** Plots leave out values beyond these. */
  low?: number;
  high?: number;
  /** Set for an objective. */
  direction?: Direction;
  /** As the service wrote it. */
  text(trial: Pick<Trial, "parameters" | "metrics">): string | undefined;
  /** The number, or the position in `categories`; NaN if there is none. */
  value(trial: Trial): number;
}

export interface Space {
  parameters: Dimension[];
  /** The objectives come first. */
  metrics: Dimension[];
  objective: Dimension;
}

function parameterDimension({ name, parameterType, feasibleSpace }: Parameter): Dimension {
  const { list, min, max, distribution } = feasibleSpace;
  const text: Dimension["text"] = (trial) => trial.parameters.get(name);
  const common = { key: `param.${name}`, name, label: name, text, log: distribution?.startsWith("log") ?? false };
  const numbers = (list ?? [min, max]).map(parseNumber);
  if (list && (parameterType === "categorical" || !numbers.every(Number.isFinite))) {
    const positions = new Map<string | undefined, number>(list.map((entry, position) => [entry, position]));
    return { ...common, categories: list, value: (trial) => positions.get(text(trial)) ?? Number.NaN };
  }
  return {
    ...common,
    integer: parameterType === "int",
    bounds: [Math.min(...numbers), Math.max(...numbers)],
    value: (trial) => parseNumber(text(trial)),
  };
}

function metricDimension({ objective }: ExperimentSpec, name: string): Dimension {
  const strategy = objective.metricStrategies?.find((entry) => entry.name === name)?.value ?? "latest";
  const text: Dimension["text"] = (trial) => {
    const observed = trial.metrics.find((metric) => metric.name === name);
    return observed && (reported(observed[strategy]) ?? reported(observed.latest));
  };
  const further = objective.additionalObjectives?.find((entry) => entry.name === name);
  const direction = name === objective.objectiveMetricName ? objective.type : further?.type;
  const label = direction || strategy === "latest" ? name : `${name} (${strategy})`;
  return {
    key: `metric.${name}`,
    name,
    label,
    log: false,
    direction,
    text,
    value: (trial) => parseNumber(text(trial)),
  };
}

export const reported = (text: string): string | undefined => (text === "unavailable" ? undefined : text);

export function spaceOf(spec: ExperimentSpec): Space {
  const {
    objectiveMetricName,
    additionalObjectives = [],
    constraints = [],
    additionalMetricNames = [],
  } = spec.objective;
  const others = new Set([
    ...[...additionalObjectives, ...constraints].map(({ name }) => name),
    ...additionalMetricNames,
  ]);
  others.delete(objectiveMetricName);
  const objective = metricDimension(spec, objectiveMetricName);
  return {
    parameters: (spec.parameters ?? []).map(parameterDimension),
    metrics: [objective, ...[...others].map((name) => metricDimension(spec, name))],
    objective,
  };
}

/** A category keeps its spelling; a number is shortened. */
export function display(dimension: Dimension, trial: Trial): string {
  const text = dimension.text(trial);
  return dimension.categories ? (text ?? NOTHING) : formatValue(text);
}

export const objectiveText = (spec: ExperimentSpec, metrics: Observed[] = []): string =>
  formatValue(metricDimension(spec, spec.objective.objectiveMetricName).text({ metrics, parameters: new Map() }));

/** 1 where less is better, or nothing is; otherwise -1. */
export const sign = (metric: Dimension): number => (metric.direction === "maximize" ? -1 : 1);

export function bestFirst(trials: Trial[], metric: Dimension): Trial[] {
  const losses = trials.map((trial) => ({ trial, loss: sign(metric) * metric.value(trial) }));
  return losses.sort((a, b) => a.loss - b.loss).map(({ trial }) => trial);
}
