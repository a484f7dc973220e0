import type { ComponentChildren } from "preact";

export type Fact = [name: string, value: ComponentChildren];

/** A list of names and values, less those that are undefined. */
export function Facts({ facts }: { facts: Fact[] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== undefined)
        .map(([name, value], position) => (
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
