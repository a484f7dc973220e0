import { useMemo } from "preact/hooks";
import { useFetch } from "../../api/fetching";
import { trialPath } from "../../api/paths";
import type { TrialResource } from "../../api/types";
import { commandOf } from "../../model/command";
import type { Trial } from "../../model/trial";
import { Card } from "../../ui/Card";
import { Code, CopyButton, toYaml } from "../../ui/Code";
import { Empty, Loading } from "../../ui/Notice";

/** The rendered job, which lists leave out. */
export function useJob(trial: Trial) {
  const { data, error } = useFetch<TrialResource>(trialPath(trial), trial.state);
  const job = data?.spec.runSpec;
  const manifest = useMemo(() => job && toYaml(job), [job]);
  return { loaded: !!data, error, manifest, command: commandOf(job, data?.spec.primaryContainerName) };
}

export function Job({ trial }: { trial: Trial }) {
  const { loaded, error, command, manifest } = useJob(trial);
  if (!loaded) return <Loading error={error} />;
  if (!manifest) return <Empty title="This trial has no job" />;
  return (
    <>
      {command && (
        <Card title="Command" tools={<CopyButton text={command} />}>
          <Code text={command} wrap />
        </Card>
      )}
      <Card title="Rendered job" tools={<CopyButton text={manifest} />}>
        <Code text={manifest} />
      </Card>
    </>
  );
}
