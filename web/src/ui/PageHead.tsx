import type { ComponentChildren } from "preact";
import { stateLabel, stateTone } from "../model/states";
import { useTitle } from "../state/route";

export function Badge({ state }: { state: string }) {
  return <span class={`badge ${stateTone(state)}`}>{stateLabel(state)}</span>;
}

/** The pages above this one. */
export type Trail = [label: string, address: string][];

interface Props {
  title: string;
  state?: string;
  trail?: Trail;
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
            {trail.map(([label, address], position) => (
              <a key={position} href={address}>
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
