import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { persist, stream } from "../../api/client";
import { useFetch } from "../../api/fetching";
import { trialPath, withQuery } from "../../api/paths";
import { formatCount } from "../../model/format";
import { settle } from "../../model/terminal";
import { isActive, type Trial } from "../../model/trial";
import { useNow } from "../../state/clock";
import { online, visible } from "../../state/connection";
import { setQuery, useQuery } from "../../state/route";
import { useStore } from "../../state/store";
import { Card } from "../../ui/Card";
import { Empty, Loading } from "../../ui/Notice";
import { Select } from "../../ui/Select";

const MOST_LINES = 2000;
const MOST_CHARACTERS = 500_000;
const REDRAW_MILLISECONDS = 100;

/** The end of a log, as it grows. */
function useTail(url: string): string {
  const [text, setText] = useState("");
  const active = [useStore(visible), useStore(online)].every(Boolean);
  useEffect(() => {
    if (!active) return;
    const stop = new AbortController();
    let output = "";
    let timer: number | undefined;
    const show = () => {
      timer = undefined;
      setText(
        settle(
          output
            .split("\n")
            .slice(-MOST_LINES - 1)
            .join("\n"),
        ),
      );
    };
    persist(() => {
      output = "";
      return stream(url, stop.signal, (more) => {
        output = (output + more).slice(-MOST_CHARACTERS);
        timer ??= setTimeout(show, REDRAW_MILLISECONDS);
      });
    }, stop.signal);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [url, active]);
  return text;
}

/** It keeps to the end, unless the reader has scrolled away. */
function Tail({ url }: { url: string }) {
  const text = useTail(url);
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

export function Log({ trial }: { trial: Trial }) {
  const query = useQuery();
  const attempts = trial.attempts.map(({ number }) => String(number));
  const attempt = attempts.find((number) => number === query.attempt) ?? attempts.at(-1);
  // Replicas' logs appear one by one.
  const now = useNow(isActive(trial), 2000);
  const listing = attempt && withQuery(trialPath(trial, "logs"), { attempt });
  const { data, error } = useFetch<{ logs: { replica: string; primary: boolean }[] }>(listing, `${trial.state} ${now}`);
  if (!attempt) return <Empty title="The trial has not started" />;
  if (!data) return <Loading error={error} />;

  const replicas = data.logs.map((log) => log.replica);
  const replica = replicas.find((name) => name === query.replica) ?? data.logs.find((log) => log.primary)?.replica;
  const address = (more = {}) => withQuery(trialPath(trial, "log"), { attempt, replica, ...more });
  const url = address({ follow: true, tailLines: MOST_LINES });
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
      <a class="button" href={address()} download={`${trial.name}.log`}>
        Download
      </a>
    </>
  );
  return (
    <Card
      title="Log"
      note={`${isActive(trial) ? "Following the" : "The"} last ${formatCount(MOST_LINES)} lines`}
      tools={tools}
    >
      <Tail key={url} url={url} />
    </Card>
  );
}
