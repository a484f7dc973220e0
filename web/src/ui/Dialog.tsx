import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError } from "../api/client";
import { announce } from "../state/toast";
import { Faults } from "./Field";

interface Props {
  title: string;
  /** The label of the button that submits. */
  action: string;
  /** What is said afterwards. */
  success: string;
  danger?: boolean;
  submit: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A form over the page. It stays open if the service refuses. */
export function Dialog({ title, action, success, danger, submit, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function onSubmit(event: Event) {
    event.preventDefault();
    setBusy(true);
    try {
      await submit();
      announce(success);
      dialog.current?.close();
    } catch (refusal) {
      setError(asApiError(refusal));
      setBusy(false);
    }
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form class="stack" onSubmit={onSubmit}>
        <h2>{title}</h2>
        <Faults.Provider value={error?.faults ?? []}>{children}</Faults.Provider>
        {error && (
          <p class="fault summary" role="alert">
            {error.message}
          </p>
        )}
        <div class="row push">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} disabled={busy}>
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
