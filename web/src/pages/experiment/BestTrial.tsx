import { display, type Space } from "../../model/dimension";
import { type Trial, trialLink } from "../../model/trial";
import { Card } from "../../ui/Card";
import { Code, CopyButton } from "../../ui/Code";
import { Facts } from "../../ui/Facts";
import { Empty } from "../../ui/Notice";
import { useJob } from "../trial/Job";

function Details({ trial, space }: { trial: Trial; space: Space }) {
  const { command, manifest } = useJob(trial);
  const known = [...space.metrics, ...space.parameters].filter((dimension) => dimension.text(trial) !== undefined);
  return (
    <>
      <div class="scroll short" tabIndex={0}>
        <Facts facts={known.map((dimension) => [dimension.label, display(dimension, trial)])} />
      </div>
      {command && <Code text={command} wrap />}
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

export function BestTrial({ trial, space }: { trial: Trial | undefined; space: Space }) {
  const note = trial && (
    <a href={trialLink(trial)}>
      #{trial.number} · {trial.name}
    </a>
  );
  return (
    <Card title="Best trial" span="third" note={note}>
      {trial ? <Details trial={trial} space={space} /> : <Empty title="None yet" />}
    </Card>
  );
}
