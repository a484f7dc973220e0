import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { pause } from "../api/client";
import { report } from "../state/toast";

/** By then the page shows what the action did, and a slow double-click is over. */
const SETTLING_MILLISECONDS = 700;

/** The second click of a double-click may land on whatever the first one brought under the pointer. */
export const isRepeat = (click: MouseEvent): boolean => click.detail > 1;

interface Props {
  /** Resolves with the words for its outcome. */
  act: () => Promise<string>;
  class?: string;
  label?: string;
  disabled?: boolean;
  children: ComponentChildren;
}

/** A button that acts once, however it is pressed, and says what came of it. */
export function ActionButton({ act, label, children, ...button }: Props) {
  const acting = useRef(false);
  const [busy, setBusy] = useState(false);
  async function onClick(click: MouseEvent) {
    if (acting.current || isRepeat(click)) return;
    acting.current = true;
    setBusy(true);
    await report(act());
    await pause(SETTLING_MILLISECONDS);
    acting.current = false;
    setBusy(false);
  }
  // Unlike `disabled`, aria-disabled keeps the keyboard's focus.
  return (
    <button type="button" {...button} aria-label={label} aria-disabled={busy} onClick={onClick}>
      {children}
    </button>
  );
}
