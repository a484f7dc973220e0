import type { Attempt, Observed, TrialResource } from "../api/types";

export const EXPERIMENT_LABEL = "katib.kubeflow.org/experiment";
const PARENT_LABELS = ["pbt.suggestion.katib.kubeflow.org/parent", "trimpot/parent"];

/** What is kept of each of an experiment's trials. */
export interface Trial {
  name: string;
  namespace: string;
  experiment: string;
  version: string;
  number: number;
  state: string;
  message: string;
  parameters: Map<string, string>;
  metrics: Observed[];
  /** The value that counts, of each metric. */
  values: Map<string, number | string>;
  rankKey: number[] | undefined;
  feasible: boolean;
  invalidated: TrialResource["status"]["invalidated"];
  /** NaN if it is not known. */
  cost: number;
  revision: number;
  imported: boolean;
  /** The trial whose point it runs again. */
  confirms: string | undefined;
  start: number;
  /** Undefined while the trial is pending or running. */
  end: number | undefined;
  parent: string | undefined;
  attempts: Attempt[];
}

export function readTrial({ metadata, spec, status }: TrialResource): Trial {
  const condition = status.conditions.at(-1);
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    experiment: metadata.labels?.[EXPERIMENT_LABEL] ?? "",
    version: metadata.resourceVersion,
    number: status.number,
    state: condition?.type ?? "Created",
    message: condition?.message ?? "",
    parameters: new Map(spec.parameterAssignments.map(({ name, value }) => [name, value])),
    metrics: status.observation?.metrics ?? [],
    values: new Map(Object.entries(status.values ?? {})),
    rankKey: status.rankKey,
    feasible: status.feasible !== false,
    invalidated: status.invalidated,
    cost: status.cost ?? Number.NaN,
    revision: Number(metadata.labels?.["trimpot/revision"] ?? 1),
    imported: metadata.labels?.["trimpot/imported"] === "true",
    confirms: metadata.labels?.["trimpot/confirms"],
    start: Date.parse(status.startTime),
    end: status.completionTime ? Date.parse(status.completionTime) : undefined,
    parent: PARENT_LABELS.map((label) => metadata.labels?.[label]).find(Boolean),
    attempts: status.attempts ?? [],
  };
}

export const isActive = (trial: Trial): boolean => trial.end === undefined;
export const hasResult = ({ state }: Trial): boolean => state === "Succeeded" || state === "EarlyStopped";
export const hasFailed = ({ state }: Trial): boolean => state === "Failed" || state === "MetricsUnavailable";

/** NaN for a trial that has not run here. */
export const duration = (trial: Trial): number =>
  trial.state === "Created" || trial.imported ? Number.NaN : (trial.end ?? Date.now()) - trial.start;
