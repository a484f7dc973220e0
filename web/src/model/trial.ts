import type { Attempt, Observed, TrialResource } from "../api/types";
import { experimentLink } from "../state/route";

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
  feasible: boolean;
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
    feasible: status.feasible !== false,
    start: Date.parse(status.startTime),
    end: status.completionTime ? Date.parse(status.completionTime) : undefined,
    parent: PARENT_LABELS.map((label) => metadata.labels?.[label]).find(Boolean),
    attempts: status.attempts ?? [],
  };
}

export const isActive = (trial: Trial): boolean => trial.end === undefined;
export const hasResult = ({ state }: Trial): boolean => state === "Succeeded" || state === "EarlyStopped";
export const hasFailed = ({ state }: Trial): boolean => state === "Failed" || state === "MetricsUnavailable";

/** NaN for a pending trial. */
export const duration = (trial: Trial): number =>
  trial.state === "Created" ? Number.NaN : (trial.end ?? Date.now()) - trial.start;

export const trialLink = ({ namespace, experiment, name }: Trial, ...rest: string[]): string =>
  experimentLink({ namespace, name: experiment }, ["trials", name, ...rest]);
