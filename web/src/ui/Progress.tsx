import type { Experiment } from "../api/types";
import { finishedCount, stateCounts } from "../model/experiment";
import { formatCount } from "../model/format";
import { stateLabel, stateTone } from "../model/states";

export function progressText(experiment: Experiment): string {
  const budget = experiment.spec.maxTrialCount;
  return formatCount(finishedCount(experiment)) + (budget ? ` of ${formatCount(budget)}` : "");
}

export const countsText = (experiment: Experiment): string =>
  stateCounts(experiment)
    .map(([state, count]) => `${formatCount(count)} ${stateLabel(state).toLowerCase()}`)
    .join(", ") || "no trials yet";

/** The budget as a bar, with a part for each state. */
export function Progress({ experiment }: { experiment: Experiment }) {
  const whole = Math.max(experiment.spec.maxTrialCount ?? 0, experiment.status.trials ?? 1);
  const text = countsText(experiment);
  return (
    <span class="progress" role="img" aria-label={text} title={text}>
      {stateCounts(experiment).map(([state, count]) => (
        <span key={state} class={stateTone(state)} style={{ width: `${(100 * count) / whole}%` }} />
      ))}
    </span>
  );
}
