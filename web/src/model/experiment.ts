import type { Experiment, Manifest } from "../api/types";
import { formatCount, formatDuration, formatNumber } from "./format";

const ACTIVE_STATES = ["Running", "Created"];

export const experimentMessage = ({ status }: Experiment): string => status.conditions.at(-1)?.message ?? "";

/** Without the verdict that leads the message: to the service, one that found nothing has succeeded too. */
export const whyEnded = (experiment: Experiment): string => experimentMessage(experiment).replace(/^.*?: /, "");

/** DARTS reports a genotype and no number, so it has a result and no optimum. */
function isFruitless({ spec, status }: Experiment): boolean {
  return (
    !status.currentOptimalTrial?.bestTrialName && !status.trialsRunning && !(spec.nasConfig && status.trialsSucceeded)
  );
}

/** Running, Waiting, Suspended, Succeeded or Failed; or NoResult for one that used up its budget and found nothing. */
export function experimentState(experiment: Experiment): string {
  const { status, spec } = experiment;
  if (status.completionTime && status.conditions.at(-1)?.type === "Failed") return "Failed";
  if (status.completionTime) return isFruitless(experiment) ? "NoResult" : "Succeeded";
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
  const { maxTrialCount = Infinity, activeDeadlineSeconds = Infinity, cost } = experiment.spec;
  const spent = elapsed(experiment, now);
  const finished = finishedCount(experiment);
  const byBudget = finished ? (spent / finished) * (maxTrialCount - finished) : Infinity;
  const used = experiment.status.cost;
  const byCost = cost?.max && used ? (spent / used) * (cost.max - used) : Infinity;
  const left = Math.min(byBudget, byCost, activeDeadlineSeconds * 1000 - spent);
  return Number.isFinite(left) ? `about ${formatDuration(left)}` : undefined;
}

/** Changes whenever what the service infers from the trials may have. */
export const evidence = (experiment: Experiment): string =>
  [
    finishedCount(experiment),
    experiment.metadata.generation,
    experiment.status.trialsInvalidated,
    experiment.status.trialsImported,
  ].join();

/** What an edit has led to, in the service's words. */
export function outlook(experiment: Experiment): string {
  return experiment.status.completionTime
    ? `No more trials will start: ${whyEnded(experiment)}`
    : experimentMessage(experiment);
}

export const formatCost = (cost: number): string =>
  cost < 1000 ? formatNumber(cost, 3) : formatCount(Math.round(cost));

export const costUnit = ({ spec }: Experiment): string => spec.cost?.metricName ?? "seconds × GPUs";

/** The manifest that would create it again. */
export function manifestOf({ apiVersion, metadata, spec }: Manifest): object {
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
