import { useLayoutEffect, useRef } from "preact/hooks";
import { trialPath, withQuery } from "../../api/paths";
import { MOST_LINES, useTail } from "../../api/tail";
import { formatCount } from "../../model/format";
import { isActive, type Trial } from "../../model/trial";
import { setQuery, useQuery } from "../../state/route";
import { Card } from "../../ui/Card";
import { Download } from "../../ui/Download";
import { Empty, Loading } from "../../ui/Notice";
import { Select } from "../../ui/Select";

/** It keeps to the end, unless the reader has scrolled away. */
function Output({ text }: { text: string }) {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (text && atEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: { currentTarget: HTMLElement }) => {
    atEnd.current = scrollHeight - scrollTop - clientHeight < 20;
  };
  return (
    <pre ref={box} class="code wrap log" tabIndex={0} onScroll={onScroll}>
      {text || <span class="note">No output.</span>}
    </pre>
  );
}

function AttemptLog({ trial, attempt, attempts }: { trial: Trial; attempt: string; attempts: string[] }) {
  const { data, error } = useTail(trial, attempt, useQuery().replica);
  const { replicas = [], replica } = data ?? {};
  const tools = (
    <>
      {replicas.length > 1 && (
        <Select
          label="Replica"
          value={replica ?? ""}
          choices={replicas}
          onChange={(name) => setQuery({ replica: name })}
        />
      )}
      {attempts.length > 1 && (
        <Select
          label="Attempt"
          value={attempt}
          choices={attempts}
          onChange={(number) => setQuery({ attempt: number })}
        />
      )}
      <Download
        class="button"
        href={withQuery(trialPath(trial, "log"), { attempt, replica })}
        name={`${trial.name}.log`}
      >
        Download
      </Download>
    </>
  );
  return (
    <Card
      title="Log"
      note={`${isActive(trial) ? "Following the" : "The"} last ${formatCount(MOST_LINES)} lines`}
      tools={tools}
    >
      {data ? <Output text={data.text} /> : <Loading error={error} />}
    </Card>
  );
}

export function Log({ trial }: { trial: Trial }) {
  const query = useQuery();
  const attempts = trial.attempts.map(({ number }) => String(number));
  const attempt = attempts.find((number) => number === query.attempt) ?? attempts.at(-1);
  if (attempt) return <AttemptLog trial={trial} attempt={attempt} attempts={attempts} />;
  return <Empty title={isActive(trial) ? "The trial has not started" : "The trial has no log"} />;
}
