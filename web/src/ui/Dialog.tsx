import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError } from "../api/client";
import { announce } from "../state/toast";
import { isRepeat } from "./ActionButton";
import { Faults } from "./Field";

interface Props {
  title: string;
  /** The label of the button that submits. */
  action: string;
  danger?: boolean;
  /** Resolves with the words for its outcome. The signal aborts if the user gives up. */
  submit: (cancel: AbortSignal) => Promise<string>;
  onClose: () => void;
  children: ComponentChildren;
}

function ignoreRepeat(click: MouseEvent): void {
  if (!isRepeat(click)) return;
  click.preventDefault();
  click.stopPropagation();
}

/** A form over the page. It stays open if the service refuses. */
export function Dialog({ title, action, danger, submit, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const pending = useRef<AbortController>();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function onSubmit(event: Event) {
    event.preventDefault();
    if (pending.current) return;
    pending.current = new AbortController();
    setBusy(true);
    try {
      announce(await submit(pending.current.signal));
      dialog.current?.close();
    } catch (refusal) {
      if (dialog.current?.open) setError(asApiError(refusal));
      else announce(asApiError(refusal).message);
    }
    pending.current = undefined;
    setBusy(false);
  }

  function close() {
    // If it was not too late, the request's own words replace these at once.
    if (pending.current) announce("It was too late to cancel: the request is with the service.");
    pending.current?.abort();
    onClose();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={close}>
      <form class="stack" onSubmit={onSubmit}>
        <h2>{title}</h2>
        <Faults.Provider value={error?.faults ?? []}>{children}</Faults.Provider>
        {error && (
          <p class="fault summary" role="alert">
            {error.message}
          </p>
        )}
        <div class="row push" onClickCapture={ignoreRepeat}>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={busy}>
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface ButtonProps {
  label: string;
  dialog: (close: () => void) => ComponentChildren;
}

export function DialogButton({ label, dialog }: ButtonProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && dialog(() => setOpen(false))}
    </>
  );
}

export function DiscardButton({ discard }: { discard: () => void }) {
  async function submit() {
    discard();
    return "Your changes are discarded.";
  }
  return (
    <DialogButton
      label="Discard"
      dialog={(close) => (
        <Dialog title="Discard your changes?" action="Discard" danger submit={submit} onClose={close}>
          <p>They are saved nowhere else.</p>
        </Dialog>
      )}
    />
  );
}
