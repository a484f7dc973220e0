import { useState } from "preact/hooks";
import { send } from "../api/client";
import { configMapPath, configMapsPath } from "../api/paths";
import type { ConfigMap } from "../api/types";
import { unchanged, useWatch } from "../api/watch";
import { type Template, templatesOf } from "../model/templates";
import { link, navigate, useQuery } from "../state/route";
import { useMayWrite } from "../state/session";
import { report } from "../state/toast";
import { Card } from "../ui/Card";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Editor } from "../ui/Editor";
import { Field } from "../ui/Field";
import { Empty, Loading, Notice } from "../ui/Notice";
import { PageHead } from "../ui/PageHead";

const STARTER = `apiVersion: batch/v1
kind: Job
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: training
          image: python:3
          command: [python3, train.py, "--lr=\${trialParameters.lr}"]
`;

const address = (id: string): string => link(["templates"], { template: id });

function AddDialog({ maps, onClose }: { maps: ConfigMap[]; onClose: () => void }) {
  const [namespace, setNamespace] = useState("default");
  const [name, setName] = useState("trial-templates");
  const [key, setKey] = useState("");

  async function submit() {
    const existing = maps.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
    const data = { [key]: STARTER };
    if (!existing)
      await send("POST", configMapsPath(namespace), { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
    else if (!Object.hasOwn(existing.data ?? {}, key)) await send("PATCH", configMapPath(existing.metadata), { data });
    navigate(address(`${namespace}/${name}/${key}`));
  }

  return (
    <Dialog
      title="New template"
      action="Add"
      success="The template is ready to edit."
      submit={submit}
      onClose={onClose}
    >
      <Field label="Key" path="data" required placeholder="job.yaml" value={key} onChange={setKey} />
      <Field label="ConfigMap" path="metadata.name" required value={name} onChange={setName} />
      <Field label="Namespace" path="metadata.namespace" required value={namespace} onChange={setNamespace} />
    </Dialog>
  );
}

function TemplateEditor({ template }: { template: Template }) {
  const { owner, key, text } = template;
  // `base` is the stored text that the edit began from.
  const [draft, setDraft] = useState<{ base: string; text: string }>();
  const mayWrite = useMayWrite();
  const unsaved = draft && draft.text !== text ? draft : undefined;
  const store = (value: string | null) => send("PATCH", configMapPath(owner), { data: { [key]: value } });
  const tools = mayWrite && (
    <>
      <DialogButton
        label="Delete"
        dialog={(close) => (
          <Dialog
            title={`Delete ${key}?`}
            action="Delete"
            danger
            success="The template is deleted."
            submit={() => store(null)}
            onClose={close}
          >
            <p>Experiments that use it will wait until it exists again.</p>
          </Dialog>
        )}
      />
      <button
        type="button"
        class="primary"
        disabled={!unsaved}
        onClick={() => unsaved && report(store(unsaved.text), "The template is saved.")}
      >
        Save
      </button>
    </>
  );
  if (draft && !unsaved) setDraft(undefined);
  return (
    <Card title={key} span="most" note="Running experiments read it again for each new trial" tools={tools}>
      {unsaved && unsaved.base !== text && (
        <Notice
          tone="warn"
          title="Changed elsewhere"
          text="Saving will replace an edit that was made after you began."
        />
      )}
      <Editor
        label="Template"
        text={unsaved?.text ?? text}
        onChange={mayWrite ? (edited) => setDraft({ base: unsaved?.base ?? text, text: edited }) : undefined}
      />
    </Card>
  );
}

export function Templates() {
  const maps = useWatch(configMapsPath(), {}, unchanged<ConfigMap>);
  const mayWrite = useMayWrite();
  const query = useQuery();
  const templates = templatesOf(maps);
  const current = templates.find(({ id }) => id === query.template) ?? templates[0];
  return (
    <>
      <PageHead title="Trial templates">
        {mayWrite && maps && (
          <DialogButton label="New template" dialog={(close) => <AddDialog maps={maps} onClose={close} />} />
        )}
      </PageHead>
      {!maps ? (
        <Loading />
      ) : current ? (
        <div class="grid">
          <nav class="card third picker" aria-label="Templates">
            {templates.map(({ id, key, owner }) => (
              <a key={id} href={address(id)} aria-current={id === current.id}>
                {key}
                <span class="note">
                  {owner.namespace} / {owner.name}
                </span>
              </a>
            ))}
          </nav>
          <TemplateEditor key={current.id} template={current} />
        </div>
      ) : (
        <div class="card">
          <Empty title="No templates yet">
            A template is a job that experiments share. It is kept under a key of a ConfigMap.
          </Empty>
        </div>
      )}
    </>
  );
}
