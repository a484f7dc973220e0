import { useRef } from "preact/hooks";
import type { Fault } from "../api/types";

interface Props {
  label: string;
  text: string;
  onChange?: (text: string) => void;
  faults?: Fault[];
}

/** A text area with line numbers, which marks the lines that have faults. */
export function Editor({ label, text, onChange, faults = [] }: Props) {
  const gutter = useRef<HTMLDivElement>(null);
  const messages = new Map(faults.map(({ line, message }) => [line, message]));
  return (
    <div class="editor">
      <div ref={gutter} class="gutter" aria-hidden="true">
        {text.split("\n").map((_, above) => (
          <div key={above} class={messages.has(above + 1) ? "faulty" : undefined} title={messages.get(above + 1)}>
            {above + 1}
          </div>
        ))}
      </div>
      <textarea
        aria-label={label}
        aria-invalid={faults.length > 0}
        wrap="off"
        spellcheck={false}
        readOnly={!onChange}
        value={text}
        onInput={(event) => onChange?.(event.currentTarget.value)}
        onScroll={(event) => gutter.current?.scrollTo(0, event.currentTarget.scrollTop)}
      />
    </div>
  );
}
