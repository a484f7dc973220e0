import { display } from "../../model/dimension";
import { costUnit, formatCost } from "../../model/experiment";
import { formatDuration, formatTime, NOTHING, plural } from "../../model/format";
import { stateLabel, stateTone } from "../../model/states";
import { settle } from "../../model/terminal";
import { duration, type Trial } from "../../model/trial";
import type { View } from "../../plots/view";
import { useNow } from "../../state/clock";
import { experimentLink, listLink, trialLink } from "../../state/route";
import { Stat } from "../../ui/Facts";
import { Empty, Notice } from "../../ui/Notice";
import { PageHead } from "../../ui/PageHead";
import { Tabs } from "../../ui/Tabs";
import { Actions } from "./Actions";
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

const ROUTINE = ["Trial is running", "Trial has succeeded"];

function Message({ trial: { state, message } }: { trial: Trial }) {
  if (ROUTINE.includes(message)) return null;
  // The service words a stop as it will read once the job has gone.
  if (state === "Running" && /^(Killed|Stopped)/.test(message))
    return (
      <Notice tone="warn" title="Stopping" text={`Its job has not ended yet. It will be recorded as: ${message}`} />
    );
  return <Notice tone={stateTone(state)} title={stateLabel(state)} text={settle(message)} />;
}

export function TrialPage({ experiment, space, trials, best, name, tab }: View & { name: string; tab: string }) {
  const trial = trials.find((candidate) => candidate.name === name);
  useNow(trial?.state === "Running");
  const { metadata } = experiment;
  const table = experimentLink(metadata, ["trials"]);
  if (!trial)
    return (
      <Empty title={`${metadata.name} has no trial ${name}`}>
        <a href={table}>See its trials</a>
      </Empty>
    );
  const { state } = trial;
  const started = !Number.isNaN(duration(trial));
  const original = trials.find((candidate) => candidate.name === trial.confirms);
  const parent = trials.find((candidate) => candidate.name === trial.parent);
  return (
    <>
      <PageHead
        title={name}
        state={state}
        trail={[
          ["Experiments", listLink()],
          [metadata.name, experimentLink(metadata)],
          ["Trials", table],
        ]}
      >
        <Actions trial={trial} />
      </PageHead>
      {trial.invalidated && (
        <Notice tone="warn" title="Invalidated" text={trial.invalidated.reason || "No reason was given."} />
      )}
      <Message trial={trial} />
      <dl class="stats">
        <Stat name={space.objective.name} value={display(space.objective, trial)}>
          {name === best ? "the best so far" : !trial.feasible && "outside the constraints"}
        </Stat>
        <Stat name="Trial" value={`#${trial.number}`}>
          {parent ? (
            <a href={trialLink(parent)}>goes on from #{parent.number}</a>
          ) : original ? (
            <a href={trialLink(original)}>repeats #{original.number}</a>
          ) : trial.imported ? (
            "imported"
          ) : (
            trial.attempts.length > 1 && plural(trial.attempts.length, "attempt")
          )}
        </Stat>
        <Stat name="Duration" value={started ? formatDuration(duration(trial)) : NOTHING}>
          {started && `started ${formatTime(trial.start)}`}
        </Stat>
        {trial.cost > 0 && (
          <Stat name="Cost" value={formatCost(trial.cost)}>
            {costUnit(experiment)}
          </Stat>
        )}
      </dl>
      {!trial.imported && <Tabs tabs={TABS} current={tab} address={(to) => trialLink(trial, to)} />}
      <div class="grid">
        {tab === "log" ? (
          <Log trial={trial} />
        ) : tab === "files" ? (
          <Files trial={trial} />
        ) : tab === "job" ? (
          <Job trial={trial} />
        ) : (
          <Results experiment={experiment} space={space} trial={trial} />
        )}
      </div>
    </>
  );
}
