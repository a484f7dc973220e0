import { useEffect, useState } from "preact/hooks";
import { asApiError, send } from "../../api/client";
import { previewPath } from "../../api/paths";
import type { Assignment, Fault } from "../../api/types";
import { plural } from "../../model/format";
import { Card } from "../../ui/Card";
import { Code, toYaml } from "../../ui/Code";
import { Facts } from "../../ui/Facts";
import { Loading } from "../../ui/Notice";

const TYPING_MILLISECONDS = 400;

interface Rendering {
  parameterAssignments: Assignment[];
  job?: object;
  warnings?: Fault[];
}

export interface Verdict {
  faults: Fault[];
  rendering?: Rendering;
}

/** What the service says of the manifest, once typing pauses. */
export function usePreview(namespace: string, text: string): Verdict | undefined {
  const [verdict, setVerdict] = useState<Verdict>();
  useEffect(() => {
    let current = true;
    const timer = setTimeout(async () => {
      const answer = await send<Rendering>("POST", previewPath(namespace), text).then(
        (rendering) => ({ faults: [], rendering }),
        (error) => ({ faults: asApiError(error).faults }),
      );
      if (current) setVerdict(answer);
    }, TYPING_MILLISECONDS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [namespace, text]);
  return verdict;
}

function FaultList({ tone, noun, faults }: { tone: string; noun: string; faults: Fault[] }) {
  if (!faults.length) return null;
  return (
    <div class={`notice ${tone}`} role="status">
      <strong>{plural(faults.length, noun)}</strong>
      {faults.map(({ field, line, message }, position) => (
        <p key={position}>
          {line !== undefined && `Line ${line}: `}
          {field && <code>{field}</code>} {message}
        </p>
      ))}
    </div>
  );
}

export function Preview({ verdict }: { verdict: Verdict | undefined }) {
  const rendering = verdict?.rendering;
  return (
    <Card title="Preview" note="One trial, with each parameter at its least value">
      {verdict ? <FaultList tone="bad" noun="fault" faults={verdict.faults} /> : <Loading />}
      {rendering && (
        <>
          <FaultList tone="warn" noun="warning" faults={rendering.warnings ?? []} />
          <Facts facts={rendering.parameterAssignments.map(({ name, value }) => [name, value])} />
          {rendering.job && <Code text={toYaml(rendering.job)} wrap />}
        </>
      )}
    </Card>
  );
}
