import { display, type Space } from "../../model/dimension";
import type { Trial } from "../../model/trial";
import type { View } from "../../plots/view";
import { trialLink } from "../../state/route";
import { Card } from "../../ui/Card";
import { Code, CopyButton } from "../../ui/Code";
import { Facts } from "../../ui/Facts";
import { Empty } from "../../ui/Notice";
import { useJob } from "../trial/Job";

function Details({ trial, space }: { trial: Trial; space: Space }) {
  const { command, program, caveats, manifest } = useJob(trial);
  const known = [...space.metrics, ...space.parameters].filter((dimension) => dimension.text(trial) !== undefined);
  return (
    <>
      <div class="scroll short" tabIndex={0}>
        <Facts facts={known.map((dimension) => [dimension.label, display(dimension, trial)])} />
      </div>
      {program && <Code text={program} wrap />}
      {(command || caveats) && (
        <p class="note">
          {command && "The command also sets its folder and variables."} {caveats}
        </p>
      )}
      <div class="row">
        {command && <CopyButton label="Copy command" text={command} />}
        {manifest && <CopyButton label="Copy manifest" text={manifest} />}
        {!manifest && (
          <CopyButton label="Copy parameters" text={JSON.stringify(Object.fromEntries(trial.parameters))} />
        )}
      </div>
    </>
  );
}

export function BestTrial({ experiment, space, trial }: View & { trial: Trial | undefined }) {
  const note = trial && (
    <a href={trialLink(trial)}>
      #{trial.number} · {trial.name}
      {trial.revision < (experiment.status.revision ?? 1) && ` · ran under revision ${trial.revision}`}
    </a>
  );
  return (
    <Card title="Best trial" span="third" note={note}>
      {trial && experiment.status.estimate && (
        <p class="note">The confirmed point's run that is nearest to its mean. Luckier runs may show better values.</p>
      )}
      {trial ? (
        <Details trial={trial} space={space} />
      ) : (
        <Empty title={experiment.status.completionTime ? "None" : "None yet"} />
      )}
    </Card>
  );
}
