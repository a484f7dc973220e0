export type Tone = "accent" | "good" | "warn" | "bad" | "neutral";

const STATES: Record<string, [label: string, tone: Tone]> = {
  Running: ["Running", "accent"],
  Succeeded: ["Succeeded", "good"],
  EarlyStopped: ["Stopped early", "warn"],
  Waiting: ["Waiting", "warn"],
  Disrupted: ["Disrupted", "warn"],
  Failed: ["Failed", "bad"],
  NoResult: ["No result", "bad"],
  MetricsUnavailable: ["No metrics", "bad"],
  Created: ["Pending", "neutral"],
  Pareto: ["On the Pareto front", "accent"],
};

/** For the states of experiments, trials and attempts. */
export const stateLabel = (state: string): string => STATES[state]?.[0] ?? state;
export const stateTone = (state: string): Tone => STATES[state]?.[1] ?? "neutral";
