import { type Dimension, display } from "../model/dimension";
import type { Ranked } from "../model/ranking";
import type { Trial } from "../model/trial";

/** The mark is a list of classes: a shape and a tone. */
export type Key = [mark: string, label: string];

export function Legend({ keys }: { keys: (Key | false)[] }) {
  if (!keys.some(Boolean)) return null;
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

/** The colours of ranks. */
export function Ramp({ metric, entries }: { metric: Dimension; entries: Ranked[] }) {
  const [first, last] = [entries[0], entries.at(-1)].map((entry) => entry && display(metric, entry.trial));
  if (entries[0]?.rank === entries.at(-1)?.rank)
    return (
      <p class="legend">
        {metric.label} is {first} throughout
      </p>
    );
  return (
    <p class="legend">
      <span>
        {metric.label}, {metric.direction ? "best to worst" : "greatest to least"}: {first}
        <i class={metric.direction ? "ramp" : "ramp amounts"} />
        {last}
      </span>
    </p>
  );
}
