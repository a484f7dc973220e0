import { experimentPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { write } from "../../api/write";
import { outlook } from "../../model/experiment";
import { plural } from "../../model/format";
import { link, listLink, navigate } from "../../state/route";
import { useMayEdit, useMayWrite } from "../../state/session";
import { ActionButton } from "../../ui/ActionButton";
import { Dialog, DialogButton } from "../../ui/Dialog";
import { BudgetDialog } from "./BudgetDialog";
import { QueueDialog } from "./QueueDialog";

export function Actions({ experiment }: { experiment: Experiment }) {
  const { metadata, spec, status } = experiment;
  const mayEdit = useMayEdit(experiment);
  if (!useMayWrite()) return null;
  const path = experimentPath(metadata);
  const toggle = async () => outlook(await write("PATCH", path, { spec: { suspend: !spec.suspend } }));
  async function remove(cancel: AbortSignal) {
    await write("DELETE", path, { preconditions: { uid: metadata.uid } }, cancel);
    navigate(listLink());
    return `Deleted ${metadata.name}.`;
  }
  return (
    <>
      {(!status.completionTime || spec.suspend) && (
        <ActionButton class={spec.suspend ? "primary" : undefined} act={toggle}>
          {spec.suspend ? "Resume" : "Suspend"}
        </ActionButton>
      )}
      <DialogButton label="Budget" dialog={(close) => <BudgetDialog experiment={experiment} onClose={close} />} />
      {spec.parameters && (
        <DialogButton
          label="Queue a point"
          dialog={(close) => <QueueDialog experiment={experiment} onClose={close} />}
        />
      )}
      {mayEdit && (
        <a class="button" href={link(["edit", metadata.namespace, metadata.name])}>
          Edit
        </a>
      )}
      <a class="button" href={link(["new", metadata.namespace, metadata.name])}>
        Clone
      </a>
      <DialogButton
        label="Delete"
        dialog={(close) => (
          <Dialog title={`Delete ${metadata.name}?`} action="Delete" danger submit={remove} onClose={close}>
            <p>
              This stops it and removes its {plural(status.trials ?? 0, "trial")}, with their results, logs and files.
              It cannot be undone.
            </p>
          </Dialog>
        )}
      />
    </>
  );
}
