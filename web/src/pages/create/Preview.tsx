import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asApiError } from "../../api/client";
import type { Assignment, Change, Fault } from "../../api/types";
import { capitalised, plural } from "../../model/format";
import { online } from "../../state/connection";
import { useStore } from "../../state/store";
import { Card } from "../../ui/Card";
import { Code, toYaml } from "../../ui/Code";
import { Facts } from "../../ui/Facts";
import { Loading } from "../../ui/Notice";
import type { Draft } from "./draft";

const TYPING_MILLISECONDS = 400;

/** What the service says of a draft. */
export interface Verdict {
  faults?: Fault[];
  warnings?: Fault[];
  /** Of a sample trial. */
  parameterAssignments?: Assignment[];
  job?: object;
  /** Of an edit. */
  changes?: Change[];
}

/** Asks once typing pauses. */
export function useVerdict(draft: Draft, check: (draft: Draft) => Promise<Verdict>) {
  const [verdict, setVerdict] = useState<Verdict>();
  const connected = useStore(online);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a service that is back is asked again
  useEffect(() => {
    let current = true;
    const timer = setTimeout(async () => {
      const answer = await check(draft).catch((error) => ({ faults: asApiError(error).faults }));
      if (current) setVerdict(answer);
    }, TYPING_MILLISECONDS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [draft, connected]);
  return [verdict, setVerdict] as const;
}

interface ListProps {
  tone: string;
  title: string;
  faults: Fault[];
  children?: ComponentChildren;
}

export function FaultList({ tone, title, faults, children }: ListProps) {
  if (!faults.length) return null;
  return (
    <div class={`notice ${tone}`} role="status">
      <strong>{title}</strong>
      {faults.map(({ field, line, message }, position) => (
        <p key={position}>
          {line !== undefined && `Line ${line}: `}
          {field && <code>{field}</code>} {message}
        </p>
      ))}
      {children}
    </div>
  );
}

function Changes({ changes }: { changes: Change[] }) {
  if (!changes.length) return <p class="note">The spec is as it was.</p>;
  return (
    <ul class="points">
      {changes.map(({ message, effect }, position) => (
        <li key={position}>
          {/* It may start with a parameter's name, whose case matters. */}
          {message}
          {effect && <p class="note">{capitalised(effect)}</p>}
        </li>
      ))}
    </ul>
  );
}

export function Preview({ verdict, note }: { verdict: Verdict | undefined; note: string }) {
  const { faults = [], warnings = [], parameterAssignments, job, changes } = verdict ?? {};
  return (
    <Card title="Preview" note={note}>
      {!verdict && <Loading />}
      <FaultList tone="bad" title={plural(faults.length, "fault")} faults={faults} />
      <FaultList tone="warn" title={plural(warnings.length, "warning")} faults={warnings} />
      {changes && <Changes changes={changes} />}
      {parameterAssignments && <Facts facts={parameterAssignments.map(({ name, value }) => [name, value])} />}
      {job && <Code text={toYaml(job)} wrap />}
    </Card>
  );
}
