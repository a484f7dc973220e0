import { tryOut } from "../../api/client";
import { useFetch } from "../../api/fetching";
import { experimentPath, withQuery } from "../../api/paths";
import type { Experiment, Manifest } from "../../api/types";
import { useExperiment } from "../../api/watch";
import { write } from "../../api/write";
import { outlook } from "../../model/experiment";
import { experimentLink, listLink, navigate } from "../../state/route";
import { useMayEdit } from "../../state/session";
import { toYaml } from "../../ui/Code";
import { Empty, Loading } from "../../ui/Notice";
import { Composer } from "./Composer";
import type { Draft } from "./draft";
import type { Verdict } from "./Preview";

function Editing({ experiment }: { experiment: Experiment }) {
  const { metadata } = experiment;
  const path = experimentPath(metadata);
  const { data, error } = useFetch<Manifest>(experimentPath(metadata, "manifest"), metadata.generation);

  async function check(draft: Draft): Promise<Verdict> {
    const [edited, warnings] = await tryOut<Experiment>("PUT", withQuery(path, { dryRun: "All" }), draft.source);
    const changes = edited.metadata.generation === metadata.generation ? [] : (edited.status.lastEdit?.changes ?? []);
    // Each effect comes as a warning too.
    const others = warnings.filter((warning) => !changes.some(({ effect }) => effect && warning.includes(effect)));
    return { changes, warnings: others.map((message) => ({ field: "", message })) };
  }

  async function save(draft: Draft): Promise<string> {
    const edited = await write<Experiment>("PUT", path, draft.source);
    navigate(experimentLink(metadata));
    return `Saved. ${outlook(edited)}`;
  }

  if (!useMayEdit(experiment)) return <Empty title="Your token cannot edit this experiment" />;
  if (!data) return <Loading error={error} />;
  return (
    <Composer
      title={`Edit ${metadata.name}`}
      trail={[
        ["Experiments", listLink()],
        [metadata.name, experimentLink(metadata)],
      ]}
      action="Save changes"
      previewNote="What changes, and what that means for earlier trials"
      keptAs={`edit ${metadata.uid}`}
      initial={toYaml(data)}
      outdated="Saving will undo an edit that was made after you began. The preview lists all that would change."
      check={check}
      submit={save}
    />
  );
}

export function EditPage({ namespace, name }: { namespace: string; name: string }) {
  const { data, error } = useExperiment(namespace, name);
  if (!data) return <Loading error={error} />;
  return data[0] ? (
    <Editing key={data[0].metadata.uid} experiment={data[0]} />
  ) : (
    <Empty title={`There is no experiment ${name} in the namespace ${namespace}`} />
  );
}
