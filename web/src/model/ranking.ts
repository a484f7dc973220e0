// Which trials are better than which.
import type { Dimension, Space } from "./dimension";
import { hasResult, type Trial } from "./trial";

/** Whether its result can be the best. */
export const competes = (trial: Trial): boolean =>
  hasResult(trial) && trial.feasible && !trial.invalidated && trial.rankKey !== undefined;

/** Less is better. A metric with no direction has no better end, and its greatest values come first. */
const lossIn = (metric: Dimension, trial: Trial): number =>
  metric.direction === "minimize" ? metric.value(trial) : -metric.value(trial);

/** The service says how trials compare in the main objective, where more than the value may count. */
export function beats(trial: Trial, other: Trial, metric: Dimension, space: Space): boolean {
  const [own, theirs] = [trial.rankKey, other.rankKey];
  if (metric.key !== space.objective.key || !own || !theirs) return lossIn(metric, trial) < lossIn(metric, other);
  const differing = own.findIndex((element, at) => element !== theirs[at]);
  return (own[differing] ?? 0) < (theirs[differing] ?? 0);
}

export interface Ranked {
  trial: Trial;
  /** From 0 for the first value to 1 for the last. Equal values have one rank. */
  rank: number;
}

export function ranked(trials: Trial[], metric: Dimension): Ranked[] {
  const entries = trials.map((trial) => ({ trial, loss: lossIn(metric, trial), rank: 0 }));
  entries.sort((a, b) => a.loss - b.loss);
  let last = -1;
  for (const [at, entry] of entries.entries()) entry.rank = entry.loss === entries[at - 1]?.loss ? last : ++last;
  for (const entry of entries) entry.rank = last ? entry.rank / last : 0.5;
  return entries;
}
