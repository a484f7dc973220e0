import { useMemo } from "preact/hooks";
import { settle } from "../model/terminal";
import { Store, useStore } from "../state/store";
import { get } from "./client";
import { trialPath, withQuery } from "./paths";
import { type Poller, readNews, usePolling } from "./polling";

export const MOST_LINES = 2000;
const MOST_BYTES = 500_000;

interface Listing {
  logs: { replica: string; size: number; primary: boolean }[];
}

interface Shown {
  replicas: string[];
  replica: string | undefined;
  text: string;
}

/** The end of one of an attempt's logs, as it grows. */
class Tail implements Poller {
  readonly shown = new Store<Shown | undefined>(undefined);
  private readonly decoder = new TextDecoder();
  private output = "";
  private size = 0;

  constructor(
    private readonly path: string,
    private readonly attempt: string,
    private readonly wanted: string | undefined,
  ) {}

  async poll(signal: AbortSignal): Promise<number> {
    const { path, attempt } = this;
    const last = this.shown.value;
    // Replicas' logs appear one by one.
    const { logs } = await get<Listing>(withQuery(`${path}/logs`, { attempt }), signal);
    const { replica, size = 0 } =
      logs.find((log) => log.replica === this.wanted) ?? logs.find((log) => log.primary) ?? {};
    if (last && last.replica === replica && last.replicas.length === logs.length && size === this.size) return 0;

    const goesOn = last?.replica === replica && size >= this.size && size - this.size <= MOST_BYTES;
    const fromByte = goesOn ? this.size : Math.max(0, size - MOST_BYTES);
    const more = await readNews(withQuery(`${path}/log`, { attempt, replica, fromByte, toByte: size }), signal);
    this.output = ((goesOn ? this.output : "") + this.decoder.decode(more, { stream: true })).slice(-MOST_BYTES);
    this.size = size;
    const lines = this.output.split("\n").slice(-MOST_LINES - 1);
    this.shown.set({ replicas: logs.map((log) => log.replica), replica, text: settle(lines.join("\n")) });
    return 0;
  }
}

/** Without a log of that replica, it is the primary one. */
export function useTail(trial: { namespace: string; name: string }, attempt: string, replica: string | undefined) {
  const path = trialPath(trial);
  const tail = useMemo(() => new Tail(path, attempt, replica), [path, attempt, replica]);
  const error = usePolling(tail);
  return { data: useStore(tail.shown), error };
}
