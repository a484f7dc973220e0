import type { ComponentChildren } from "preact";

/** A list of names and values. */
export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts.map(([name, value], position) => (
        <div key={position}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** One of a page's headline figures, inside <dl class="stats">. */
export function Stat({ name, value, children }: { name: string; value: string; children?: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd class="figure" title={value}>
        {value}
      </dd>
      {children && <dd class="note">{children}</dd>}
    </div>
  );
}
