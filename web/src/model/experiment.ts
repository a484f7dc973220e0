import type { Experiment } from "../api/types";
import { formatDuration } from "./format";

const ACTIVE_STATES = ["Running", "Created"];

export const experimentMessage = ({ status }: Experiment): string => status.conditions.at(-1)?.message ?? "";

/** Running, Waiting, Suspended, Succeeded or Failed. */
export function experimentState(experiment: Experiment): string {
  const { status, spec } = experiment;
  if (status.completionTime) return status.conditions.at(-1)?.type ?? "Succeeded";
  if (spec.suspend) return "Suspended";
  return experimentMessage(experiment).startsWith("Experiment waits") ? "Waiting" : "Running";
}

/** How many trials are in each state that has any. */
export function stateCounts({ status }: Experiment): [state: string, count: number][] {
  const counts = {
    Succeeded: status.trialsSucceeded,
    EarlyStopped: status.trialsEarlyStopped,
    Failed: status.trialsFailed,
    MetricsUnavailable: status.trialMetricsUnavailable,
    Killed: status.trialsKilled,
    Running: status.trialsRunning,
    Created: status.trialsPending,
  };
  return Object.entries(counts).flatMap(([state, count]) => (count ? [[state, count]] : []));
}

export const finishedCount = (experiment: Experiment): number =>
  stateCounts(experiment).reduce((sum, [state, count]) => (ACTIVE_STATES.includes(state) ? sum : sum + count), 0);

export const elapsed = ({ status }: Experiment, now: number): number =>
  (status.completionTime ? Date.parse(status.completionTime) : now) - Date.parse(status.startTime);

/** For a running experiment. Assumes that trials go on finishing at their average pace so far. */
export function timeLeft(experiment: Experiment, now: number): string | undefined {
  const { maxTrialCount = Infinity, activeDeadlineSeconds = Infinity } = experiment.spec;
  const spent = elapsed(experiment, now);
  const finished = finishedCount(experiment);
  const byBudget = finished ? (spent / finished) * (maxTrialCount - finished) : Infinity;
  const left = Math.min(byBudget, activeDeadlineSeconds * 1000 - spent);
  return Number.isFinite(left) ? `about ${formatDuration(left)}` : undefined;
}

/** The manifest that would create it again. */
export function manifestOf({ apiVersion, metadata, spec }: Experiment): object {
  const { name, namespace, labels } = metadata;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !key.startsWith("kubectl."));
  return {
    apiVersion,
    kind: "Experiment",
    metadata: {
      name,
      namespace,
      labels,
      annotations: annotations.length ? Object.fromEntries(annotations) : undefined,
    },
    spec,
  };
}
