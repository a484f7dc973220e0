import { useState } from "preact/hooks";
import { ApiError, tryOut } from "../../api/client";
import { configMapsPath, withQuery } from "../../api/paths";
import type { ConfigMap } from "../../api/types";
import { unchanged, useWatch } from "../../api/watch";
import { templateAt, templatesOf } from "../../model/templates";
import { session } from "../../state/connection";
import { keep, useKeptKeys } from "../../state/kept";
import { link, navigate, useQuery } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { Dialog, DialogButton } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { Empty, Loading } from "../../ui/Notice";
import { PageHead } from "../../ui/PageHead";
import { type Edit, editedIds, editKey, saving } from "./edits";
import { TemplateEditor } from "./TemplateEditor";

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

/** It starts an edit and stores nothing, since a waiting experiment would run the sample at once. */
function AddDialog({ taken, onClose }: { taken: string[]; onClose: () => void }) {
  const [namespace, setNamespace] = useState(session.value?.namespaces?.[0] ?? "default");
  const [name, setName] = useState("trial-templates");
  const [key, setKey] = useState("");

  async function submit() {
    const id = `${namespace}/${name}/${key}`;
    const message = `${name} already has the key ${key}.`;
    if (taken.includes(id))
      throw new ApiError({ code: 409, message, details: { causes: [{ field: "data", message }] } });
    const [path, body] = saving({ id, owner: { namespace, name }, key }, STARTER);
    await tryOut("PATCH", withQuery(path, { dryRun: "All" }), body);
    keep(editKey(id), { text: STARTER } satisfies Edit);
    navigate(address(id));
    return "Edit the sample, then save it.";
  }

  return (
    <Dialog title="New template" action="Add" submit={submit} onClose={onClose}>
      <Field label="Key" path="data" required placeholder="job.yaml" value={key} onChange={setKey} />
      <Field label="ConfigMap" path="metadata.name" required value={name} onChange={setName} />
      <Field label="Namespace" path="metadata.namespace" required value={namespace} onChange={setNamespace} />
    </Dialog>
  );
}

export function Templates() {
  const { data: maps, error } = useWatch(configMapsPath(), {}, unchanged<ConfigMap>);
  const mayWrite = useMayWrite();
  const stored = templatesOf(maps);
  const edited = editedIds(useKeptKeys());
  const templates = [...stored, ...edited.filter((id) => !stored.some((one) => one.id === id)).map(templateAt)];
  const { template: wanted = templates[0]?.id } = useQuery();
  const current = templates.find(({ id }) => id === wanted);
  const taken = templates.map(({ id }) => id);
  return (
    <>
      <PageHead title="Trial templates">
        {mayWrite && maps && (
          <DialogButton label="New template" dialog={(close) => <AddDialog taken={taken} onClose={close} />} />
        )}
      </PageHead>
      {!maps ? (
        <Loading error={error} />
      ) : wanted ? (
        <div class="grid">
          <nav class="card third picker" aria-label="Templates">
            {templates.map(({ id, key, owner }) => (
              <a key={id} href={address(id)} aria-current={id === wanted}>
                {key}
                <span class="note">
                  {owner.namespace} / {owner.name}
                  {edited.includes(id) && " · not saved"}
                </span>
              </a>
            ))}
          </nav>
          {current ? (
            <TemplateEditor key={current.id} template={current} />
          ) : (
            <div class="card most">
              <Empty title={`There is no template ${wanted}`}>It may have been deleted.</Empty>
            </div>
          )}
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
