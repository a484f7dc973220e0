import { trialPath } from "../../api/paths";
import type { Status, TrialResource } from "../../api/types";
import { write } from "../../api/write";
import { stateLabel } from "../../model/states";
import { isActive, readTrial, type Trial } from "../../model/trial";
import { useMayWrite } from "../../state/session";
import { ActionButton } from "../../ui/ActionButton";
import { Dialog, DialogButton } from "../../ui/Dialog";
import { InvalidateButton } from "../experiment/Invalidate";

export function Actions({ trial }: { trial: Trial }) {
  if (!useMayWrite()) return null;
  const post = <T,>(action: string, body?: object, cancel?: AbortSignal) =>
    write<T>("POST", trialPath(trial, action), body, cancel);

  async function kill(cancel: AbortSignal) {
    const after = readTrial(await post<TrialResource>("kill", undefined, cancel));
    if (isActive(after)) return "The trial is told to stop, but its job has not ended yet.";
    return `The trial has ended: ${stateLabel(after.state).toLowerCase()}.`;
  }

  return (
    <>
      {isActive(trial) ? (
        <DialogButton
          label="Kill"
          dialog={(close) => (
            <Dialog title={`Kill ${trial.name}?`} action="Kill" danger submit={kill} onClose={close}>
              <p>Its reports, log and files are kept, and the experiment goes on.</p>
            </Dialog>
          )}
        />
      ) : (
        <ActionButton act={async () => (await post<Status>("retry")).message}>Run again</ActionButton>
      )}
      {trial.invalidated ? (
        <ActionButton act={() => post("invalidate", { undo: true }).then(() => "The trial counts again.")}>
          Count it again
        </ActionButton>
      ) : (
        <InvalidateButton
          label="Invalidate"
          title={`Invalidate ${trial.name}?`}
          submit={(reason, cancel) => post("invalidate", { reason }, cancel).then(() => "The trial is invalidated.")}
        >
          It stays listed and spent, but leaves the optimum and the search. You can undo this.
        </InvalidateButton>
      )}
    </>
  );
}
