import type { ComponentChildren } from "preact";
import type { Tone } from "../model/states";

interface NoticeProps {
  tone: Tone;
  title: string;
  text: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, text, children }: NoticeProps) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <strong>{title}</strong>
      <p>{text}</p>
      {children}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

/** Stands in for data that has not come, or will not. */
export function Loading({ error }: { error?: Error }) {
  return error ? (
    <Empty title={error.message} />
  ) : (
    <div class="empty loading" aria-busy="true">
      Loading…
    </div>
  );
}
