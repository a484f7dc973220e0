import { send } from "../../api/client";
import { experimentPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { plural } from "../../model/format";
import { link, navigate } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { report } from "../../state/toast";
import { Dialog, DialogButton } from "../../ui/Dialog";
import { BudgetDialog } from "./BudgetDialog";
import { QueueDialog } from "./QueueDialog";

export function Actions({ experiment }: { experiment: Experiment }) {
  const { metadata, spec, status } = experiment;
  if (!useMayWrite()) return null;
  const path = experimentPath(metadata);
  const toggle = () =>
    report(
      send("PATCH", path, { spec: { suspend: !spec.suspend } }),
      spec.suspend ? "Resumed." : "Suspended. Running trials will finish.",
    );
  const remove = () => send("DELETE", path).then(() => navigate("#/"));
  return (
    <>
      {(!status.completionTime || spec.suspend) && (
        <button type="button" class={spec.suspend ? "primary" : undefined} onClick={toggle}>
          {spec.suspend ? "Resume" : "Suspend"}
        </button>
      )}
      <DialogButton label="Budget" dialog={(close) => <BudgetDialog experiment={experiment} onClose={close} />} />
      {spec.parameters && (
        <DialogButton
          label="Queue a point"
          dialog={(close) => <QueueDialog experiment={experiment} onClose={close} />}
        />
      )}
      <a class="button" href={link(["new", metadata.namespace, metadata.name])}>
        Clone
      </a>
      <DialogButton
        label="Delete"
        dialog={(close) => (
          <Dialog
            title={`Delete ${metadata.name}?`}
            action="Delete"
            danger
            success={`Deleted ${metadata.name}.`}
            submit={remove}
            onClose={close}
          >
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
