import { send } from "../../api/client";
import { trialPath } from "../../api/paths";
import { display } from "../../model/dimension";
import { formatDuration, formatTime, NOTHING, plural } from "../../model/format";
import { stateLabel, stateTone } from "../../model/states";
import { settle } from "../../model/terminal";
import { duration, isActive, type Trial, trialLink } from "../../model/trial";
import type { View } from "../../plots/view";
import { useNow } from "../../state/clock";
import { experimentLink } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { report } from "../../state/toast";
import { Dialog, DialogButton } from "../../ui/Dialog";
import { Stat } from "../../ui/Facts";
import { Empty, Notice } from "../../ui/Notice";
import { PageHead } from "../../ui/PageHead";
import { Tabs } from "../../ui/Tabs";
import { Files } from "./Files";
import { Job } from "./Job";
import { Log } from "./Log";
import { Results } from "./Results";

const TABS: [string, string][] = [
  ["", "Results"],
  ["log", "Log"],
  ["files", "Files"],
  ["job", "Job"],
];

function Actions({ trial }: { trial: Trial }) {
  if (!useMayWrite()) return null;
  const post = (action: string) => send("POST", trialPath(trial, action));
  if (!isActive(trial))
    return (
      <button
        type="button"
        onClick={() => report(post("retry"), "The point is queued as a new trial, within the budget.")}
      >
        Run again
      </button>
    );
  return (
    <DialogButton
      label="Kill"
      dialog={(close) => (
        <Dialog
          title={`Kill ${trial.name}?`}
          action="Kill"
          danger
          success="The trial is killed."
          submit={() => post("kill")}
          onClose={close}
        >
          <p>Its reports, log and files are kept, and the experiment goes on.</p>
        </Dialog>
      )}
    />
  );
}

export function TrialPage({ experiment, space, trials, best, name, tab }: View & { name: string; tab: string }) {
  const trial = trials.find((candidate) => candidate.name === name);
  useNow(trial?.state === "Running");
  const { metadata, spec } = experiment;
  const table = experimentLink(metadata, ["trials"]);
  if (!trial)
    return (
      <Empty title={`${metadata.name} has no trial ${name}`}>
        <a href={table}>See its trials</a>
      </Empty>
    );
  const { state } = trial;
  const started = state !== "Created";
  const parent = trials.find((candidate) => candidate.name === trial.parent);
  return (
    <>
      <PageHead
        title={name}
        state={state}
        trail={[
          ["Experiments", "#/"],
          [metadata.name, experimentLink(metadata)],
          ["Trials", table],
        ]}
      >
        <Actions trial={trial} />
      </PageHead>
      {state !== "Running" && state !== "Succeeded" && (
        <Notice tone={stateTone(state)} title={stateLabel(state)} text={settle(trial.message)} />
      )}
      <dl class="stats">
        <Stat name={space.objective.name} value={display(space.objective, trial)}>
          {name === best ? "the best so far" : !trial.feasible && "outside the constraints"}
        </Stat>
        <Stat name="Trial" value={`#${trial.number}`}>
          {parent ? (
            <a href={trialLink(parent)}>goes on from #{parent.number}</a>
          ) : (
            trial.attempts.length > 1 && plural(trial.attempts.length, "attempt")
          )}
        </Stat>
        <Stat name="Duration" value={started ? formatDuration(duration(trial)) : NOTHING}>
          {started && `started ${formatTime(trial.start)}`}
        </Stat>
      </dl>
      {spec.runner !== "external" && (
        <Tabs tabs={TABS} current={tab} address={(to) => (to ? trialLink(trial, to) : trialLink(trial))} />
      )}
      <div class="grid">
        {tab === "log" ? (
          <Log trial={trial} />
        ) : tab === "files" ? (
          <Files trial={trial} />
        ) : tab === "job" ? (
          <Job trial={trial} />
        ) : (
          <Results trial={trial} space={space} designed={!!spec.nasConfig} />
        )}
      </div>
    </>
  );
}
