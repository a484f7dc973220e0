import { ApiError, asApiError, tryOut } from "../../api/client";
import { useFetch } from "../../api/fetching";
import { configMapPath, experimentPath, experimentsPath, previewPath, secretPath } from "../../api/paths";
import type { Manifest } from "../../api/types";
import { write } from "../../api/write";
import { manifestOf } from "../../model/experiment";
import { session } from "../../state/connection";
import { experimentLink, listLink, navigate } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { toYaml } from "../../ui/Code";
import { Empty, Loading } from "../../ui/Notice";
import { Composer } from "./Composer";
import { type Draft, STARTER } from "./draft";
import type { Verdict } from "./Preview";

type Rendering = Verdict & { experiment: Manifest };

/** The manifest that was sent with no reply. If its name is taken now, that is its own doing. */
let unanswered: string | undefined;

const preview = async (draft: Draft): Promise<Rendering> =>
  (await tryOut<Rendering>("POST", previewPath(draft.namespace), draft.source))[0];

async function store(draft: Draft): Promise<void> {
  const { parts } = draft;
  for (const part of parts.filter(({ kind }) => kind !== "Experiment"))
    await write("PATCH", (part.kind === "Secret" ? secretPath : configMapPath)(part), part.text);
  const manifest = parts.find(({ kind }) => kind === "Experiment")?.text;
  try {
    await write("POST", experimentsPath(draft.namespace), manifest);
  } catch (error) {
    const { code, message, isSilence } = asApiError(error);
    if (isSilence) unanswered = draft.source;
    if (code !== 409) throw error;
    if (unanswered !== draft.source)
      throw new ApiError({ code, message, details: { causes: [{ field: "metadata.name", message }] } });
  }
  unanswered = undefined;
}

async function create(draft: Draft): Promise<string> {
  if (unanswered !== draft.source) {
    const { name } = (await preview(draft)).experiment.metadata;
    // With a fixed name, a second try cannot make a second experiment.
    if (draft.isEditable && !draft.text(["metadata", "name"])) draft.set(["metadata", "name"], name);
  }
  await store(draft);
  const name = draft.text(["metadata", "name"]);
  navigate(name ? experimentLink({ namespace: draft.namespace, name }) : listLink());
  return "The experiment is created.";
}

function copyOf({ metadata, spec, ...manifest }: Manifest): string {
  const name = `${metadata.name}-copy`;
  return toYaml(manifestOf({ ...manifest, metadata: { ...metadata, name }, spec: { ...spec, suspend: undefined } }));
}

/** A token that does not reach the default namespace starts in one of its own. */
function starter(): string {
  const { namespaces = ["default"] } = session.value ?? {};
  return namespaces.includes("default") ? STARTER : STARTER.replace("\nspec:", `\n  namespace: ${namespaces[0]}$&`);
}

/** With an original, it starts as a copy of what that experiment's author wrote. */
export function CreatePage({ namespace, original }: { namespace?: string; original?: string }) {
  const source = namespace && original && experimentPath({ namespace, name: original }, "manifest");
  const { data, error } = useFetch<Manifest>(source);
  if (!useMayWrite()) return <Empty title="Your token cannot create experiments" />;
  if (source && !data) return <Loading error={error} />;
  return (
    <Composer
      title={data ? `Clone ${original}` : "New experiment"}
      trail={[["Experiments", listLink()]]}
      action="Create experiment"
      previewNote="One trial, with each parameter at its least value"
      yamlNote="Katib's manifests work unchanged. ConfigMaps and Secrets may follow, after ---"
      keptAs={data ? `clone ${namespace}/${original}` : "new"}
      initial={data ? copyOf(data) : starter()}
      outdated={data && `${original} is no longer what it was when you began this copy.`}
      check={preview}
      submit={create}
    />
  );
}
