import type { ComponentChildren } from "preact";
import { stateLabel, stateTone } from "../model/states";
import { useTitle } from "../state/route";

export function Badge({ state }: { state: string }) {
  return <span class={`badge ${stateTone(state)}`}>{stateLabel(state)}</span>;
}

interface Props {
  title: string;
  state?: string;
  /** The pages above this one. */
  trail?: [label: string, address: string][];
  /** Actions. */
  children?: ComponentChildren;
}

export function PageHead({ title, state, trail, children }: Props) {
  useTitle(title);
  return (
    <div class="page-head">
      <div>
        {trail && (
          <nav aria-label="Breadcrumb">
            {trail.map(([label, address]) => (
              <a key={address} href={address}>
                {label}
              </a>
            ))}
          </nav>
        )}
        <div class="row">
          <h1>{title}</h1>
          {state && <Badge state={state} />}
        </div>
      </div>
      <div class="row">{children}</div>
    </div>
  );
}
