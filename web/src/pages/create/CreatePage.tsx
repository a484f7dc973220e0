import { useMemo, useState } from "preact/hooks";
import { asApiError, send } from "../../api/client";
import { useFetch } from "../../api/fetching";
import { experimentPath, experimentsPath, withQuery } from "../../api/paths";
import type { Experiment, Fault } from "../../api/types";
import { manifestOf } from "../../model/experiment";
import { experimentLink, link, navigate, route, useQuery } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { announce } from "../../state/toast";
import { Card } from "../../ui/Card";
import { toYaml } from "../../ui/Code";
import { Editor } from "../../ui/Editor";
import { Faults } from "../../ui/Field";
import { Empty, Loading } from "../../ui/Notice";
import { PageHead } from "../../ui/PageHead";
import { Tabs } from "../../ui/Tabs";
import { Draft, DraftContext, STARTER } from "./draft";
import { Form } from "./Form";
import { Preview, usePreview } from "./Preview";

function Composer({ title, initial }: { title: string; initial: string }) {
  const { as = "" } = useQuery();
  const [text, setText] = useState(initial);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<{ text: string; faults: Fault[] }>();
  const draft = useMemo(() => new Draft(text, setText), [text]);
  const namespace = draft.text(["metadata", "namespace"]) || "default";
  const preview = usePreview(namespace, text);
  const verdict = refusal?.text === text ? refusal : preview;
  const faults = verdict?.faults ?? [];

  async function create() {
    setBusy(true);
    try {
      navigate(experimentLink((await send<Experiment>("POST", experimentsPath(namespace), text)).metadata));
    } catch (error) {
      const { code, message, faults: causes } = asApiError(error);
      setRefusal({ text, faults: code === 409 ? [{ field: "metadata.name", message }] : causes });
      announce("The experiment was not created.");
      setBusy(false);
    }
  }

  return (
    <>
      <PageHead title={title} trail={[["Experiments", "#/"]]}>
        <button type="button" class="primary" disabled={busy} onClick={create}>
          Create experiment
        </button>
      </PageHead>
      <Tabs
        tabs={[
          ["", "Form"],
          ["yaml", "YAML"],
        ]}
        current={as}
        address={(name) => link(route.value.path, { as: name })}
      />
      <div class="grid">
        <div class="stack most">
          {as === "yaml" ? (
            <Card title="Manifest" note="Katib's manifests work unchanged">
              <Editor label="YAML" text={text} onChange={setText} faults={faults} />
            </Card>
          ) : draft.isEditable ? (
            <DraftContext.Provider value={draft}>
              <Faults.Provider value={faults}>
                <Form />
              </Faults.Provider>
            </DraftContext.Provider>
          ) : (
            <Empty title="Go on in YAML">The form needs one well-formed document, without aliases.</Empty>
          )}
        </div>
        <div class="third sticky">
          <Preview verdict={verdict} />
        </div>
      </div>
    </>
  );
}

function copyOf(experiment: Experiment): string {
  const { metadata, spec } = experiment;
  const name = `${metadata.name}-copy`;
  return toYaml(manifestOf({ ...experiment, metadata: { ...metadata, name }, spec: { ...spec, suspend: undefined } }));
}

/** With an original, it starts as a copy of that experiment. */
export function CreatePage({ namespace, original }: { namespace?: string; original?: string }) {
  const source = namespace && original && withQuery(experimentPath({ namespace, name: original }), { brief: true });
  const { data, error } = useFetch<Experiment>(source);
  if (!useMayWrite()) return <Empty title="The read-only token cannot create experiments" />;
  if (!source) return <Composer title="New experiment" initial={STARTER} />;
  return data ? <Composer title={`Clone ${original}`} initial={copyOf(data)} /> : <Loading error={error} />;
}
