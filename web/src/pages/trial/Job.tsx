import { useMemo } from "preact/hooks";
import { useFetch } from "../../api/fetching";
import { trialPath } from "../../api/paths";
import type { TrialResource } from "../../api/types";
import type { Trial } from "../../model/trial";
import { Card } from "../../ui/Card";
import { Code, CopyButton, toYaml } from "../../ui/Code";
import { Empty, Loading } from "../../ui/Notice";

/** What lists leave out of a trial. */
export const useWholeTrial = (trial: Trial) => useFetch<TrialResource>(trialPath(trial), trial.state);

/** The rendered job, and the command that runs it again by hand, with what that cannot reproduce. */
export function useJob(trial: Trial) {
  const { data, error } = useWholeTrial(trial);
  const job = data?.spec.runSpec;
  const manifest = useMemo(() => job && toYaml(job), [job]);
  const replay = useFetch<{ command?: string; program?: string; notes: string[] }>(
    job && trialPath(trial, "command"),
  ).data;
  return { loaded: !!data, error, manifest, ...replay, caveats: replay?.notes.join(" ") };
}

export function Job({ trial }: { trial: Trial }) {
  const { loaded, error, command, caveats, manifest } = useJob(trial);
  if (!loaded) return <Loading error={error} />;
  if (!manifest) return <Empty title="This trial has no job" />;
  return (
    <>
      {(command || caveats) && (
        <Card title="Command" note={caveats} tools={command && <CopyButton text={command} />}>
          {command && <Code text={command} wrap />}
        </Card>
      )}
      <Card title="Rendered job" tools={<CopyButton text={manifest} />}>
        <Code text={manifest} />
      </Card>
    </>
  );
}
