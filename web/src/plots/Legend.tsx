import { type Dimension, display } from "../model/dimension";
import type { Trial } from "../model/trial";

/** The mark is a list of classes: a shape and a tone. */
export type Key = [mark: string, label: string];

export function Legend({ keys }: { keys: (Key | false)[] }) {
  return (
    <ul class="legend">
      {keys.map(
        (key) =>
          key && (
            <li key={key[1]}>
              <i class={key[0]} />
              {key[1]}
            </li>
          ),
      )}
    </ul>
  );
}

/** For the marks of resultDots. */
export const resultKeys = (trials: Trial[]): (Key | false)[] => [
  ["dot accent", "Succeeded"],
  trials.some((trial) => trial.state === "EarlyStopped") && ["triangle warn", "Stopped early"],
  trials.some((trial) => !trial.feasible) && ["diamond neutral", "Outside the constraints"],
  ["ring", "Best"],
];

/** The colour ramp, for trials in order of merit. */
export function Ramp({ metric, ranked }: { metric: Dimension; ranked: Trial[] }) {
  const [first, last] = [ranked[0], ranked.at(-1)].map((trial) => trial && display(metric, trial));
  return (
    <p class="legend">
      <span>
        {metric.label}, by rank: {first}
        <i class="ramp" />
        {last}
      </span>
    </p>
  );
}
