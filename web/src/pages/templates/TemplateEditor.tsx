import { useEffect, useState } from "preact/hooks";
import { tryOut } from "../../api/client";
import { configMapPath, withQuery } from "../../api/paths";
import { write } from "../../api/write";
import type { Template } from "../../model/templates";
import { useKept } from "../../state/kept";
import { link, redirect } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { ActionButton } from "../../ui/ActionButton";
import { Card } from "../../ui/Card";
import { Dialog, DialogButton, DiscardButton } from "../../ui/Dialog";
import { Editor } from "../../ui/Editor";
import { Notice } from "../../ui/Notice";
import { type Edit, editKey, saving } from "./edits";

export function TemplateEditor({ template }: { template: Template }) {
  const { id, owner, key, text: stored } = template;
  const [edit, setEdit] = useKept<Edit>(editKey(id));
  const [warnings, setWarnings] = useState<string[]>([]);
  const mayWrite = useMayWrite();
  const text = edit?.text ?? stored ?? "";
  const unsaved = text !== stored;
  const [path, body] = saving(template, text);
  useEffect(() => {
    if (edit && !unsaved) setEdit(undefined);
  });

  const save = (cancel?: AbortSignal) => write("PATCH", path, body, cancel).then(() => "The template is saved.");

  async function checkAndSave(): Promise<string> {
    const [, found] = await tryOut("PATCH", withQuery(path, { dryRun: "All" }), body);
    setWarnings(found);
    return found.length ? "" : save();
  }

  function discard() {
    setEdit(undefined);
    if (stored === undefined) redirect(link(["templates"]));
  }

  async function remove(cancel: AbortSignal): Promise<string> {
    await write("PATCH", configMapPath(owner), { data: { [key]: null } }, cancel);
    setEdit(undefined);
    redirect(link(["templates"]));
    return "The template is deleted.";
  }

  const tools = mayWrite && (
    <>
      {unsaved && <DiscardButton discard={discard} />}
      {stored !== undefined && (
        <DialogButton
          label="Delete"
          dialog={(close) => (
            <Dialog title={`Delete ${key}?`} action="Delete" danger submit={remove} onClose={close}>
              <p>Experiments that use it will wait until it exists again.</p>
            </Dialog>
          )}
        />
      )}
      <ActionButton class="primary" disabled={!unsaved} act={checkAndSave}>
        Save
      </ActionButton>
    </>
  );
  const note =
    stored === undefined ? "Not stored until you save it" : "Running experiments read it again for each new trial";
  return (
    <Card title={key} span="most" note={note} tools={tools}>
      {edit && unsaved && edit.base !== stored && (
        <Notice
          tone="warn"
          title={stored === undefined ? "Deleted elsewhere" : "Changed elsewhere"}
          text="Saving will undo what was done after you began."
        />
      )}
      <Editor
        label="Template"
        text={text}
        onChange={mayWrite ? (edited) => setEdit({ base: edit ? edit.base : stored, text: edited }) : undefined}
      />
      {warnings.length > 0 && (
        <Dialog title={`Save ${key}?`} action="Save anyway" danger submit={save} onClose={() => setWarnings([])}>
          <ul class="points">
            {warnings.map((warning) => (
              <li key={warning}>{warning}</li>
            ))}
          </ul>
        </Dialog>
      )}
    </Card>
  );
}
