import type { Experiment } from "../../api/types";
import { experimentMessage, whyEnded } from "../../model/experiment";
import { plural } from "../../model/format";
import { stateLabel, stateTone } from "../../model/states";
import { settle } from "../../model/terminal";
import { hasFailed, hasResult, type Trial } from "../../model/trial";
import { trialLink } from "../../state/route";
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
      title={stalled ? stateLabel(state) : "No trial has succeeded"}
      text={state === "NoResult" ? `The experiment has ended: ${whyEnded(experiment)}` : experimentMessage(experiment)}
    >
      {state === "NoResult" && <p>No trial gave a valid, finite result within the constraints.</p>}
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

/** What may make its results mislead, or go unheard. */
export function Warnings({ experiment: { status } }: { experiment: Experiment }) {
  const undelivered = (status.notifications ?? []).flatMap(({ host = "a webhook", lastError }) =>
    lastError ? [`A notification to ${host} was not delivered: ${lastError}`] : [],
  );
  const all = [...(status.warnings ?? []), ...undelivered];
  return all.length ? <Notice tone="warn" title={plural(all.length, "warning")} text={all.join("\n")} /> : null;
}
