import type { ComponentChildren } from "preact";

interface Props {
  /** The first one's name is "". */
  tabs: [name: string, label: string][];
  current: string;
  address: (name: string) => string;
  /** Tools, shown at the far end. */
  children?: ComponentChildren;
}

export function Tabs({ tabs, current, address, children }: Props) {
  return (
    <div class="tabs">
      <nav aria-label="Views">
        {tabs.map(([name, label]) => (
          <a key={name} href={address(name)} aria-current={name === current ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {children && <div class="row">{children}</div>}
    </div>
  );
}
