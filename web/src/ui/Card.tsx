import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  /** A line under the title. */
  note?: ComponentChildren;
  tools?: ComponentChildren;
  /** Its width in the page's grid; by default the whole. */
  span?: "third" | "half" | "most";
  children: ComponentChildren;
}

export function Card({ title, note, tools, span, children }: Props) {
  return (
    <section class={`card ${span ?? ""}`} aria-label={title}>
      <header>
        <div>
          <h2>{title}</h2>
          {note && <p class="note">{note}</p>}
        </div>
        {tools && <div class="row">{tools}</div>}
      </header>
      {children}
    </section>
  );
}
