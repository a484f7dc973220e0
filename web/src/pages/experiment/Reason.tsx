import type { Experiment } from "../../api/types";
import { experimentMessage } from "../../model/experiment";
import { stateTone } from "../../model/states";
import { settle } from "../../model/terminal";
import { hasFailed, hasResult, type Trial, trialLink } from "../../model/trial";
import { Code } from "../../ui/Code";
import { Notice } from "../../ui/Notice";

/** Why the experiment makes no progress, if it makes none. */
export function Reason({ experiment, state, trials }: { experiment: Experiment; state: string; trials: Trial[] }) {
  const barren = !trials.some(hasResult);
  const culprit = state === "Failed" || barren ? trials.filter(hasFailed).at(-1) : undefined;
  const stalled = state !== "Running" && state !== "Succeeded";
  if (!stalled && !culprit) return null;
  return (
    <Notice
      tone={stalled ? stateTone(state) : "warn"}
      title={stalled ? state : "No trial has succeeded"}
      text={experimentMessage(experiment)}
    >
      {culprit && (
        <>
          <p>
            The latest failure is <a href={trialLink(culprit)}>{culprit.name}</a>:
          </p>
          <Code text={settle(culprit.message)} wrap />
        </>
      )}
    </Notice>
  );
}
