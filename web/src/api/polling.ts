// A browser has six connections to a host for all of its windows, and a stream would keep one to itself. So pages
// hold none: they ask for what has changed, and any number of windows share the connections.
import { useEffect, useState } from "preact/hooks";
import { visible } from "../state/connection";
import { useStore } from "../state/store";
import { type ApiError, asApiError, request, withinSeconds } from "./client";
import { writes } from "./write";

const BEAT_MILLISECONDS = 500;
/** A connection that has died in silence is given up after this. */
const ANSWER_SECONDS = 30;

export interface Poller {
  /** Catches up, and gives the least pause before the next time, in milliseconds. */
  poll(signal: AbortSignal): Promise<number>;
}

export const readNews = async (url: string, signal: AbortSignal): Promise<ArrayBuffer> =>
  (await request(url, { signal: withinSeconds(ANSWER_SECONDS, signal) })).arrayBuffer();

/** All pollers keep one beat, so that the parts of a page agree. A write cuts the pause short. */
function rest(milliseconds: number): Promise<void> {
  return new Promise((done) => {
    const wake = () => {
      clearTimeout(timer);
      writes.listeners.delete(wake);
      done();
    };
    const timer = setTimeout(
      wake,
      milliseconds + BEAT_MILLISECONDS - ((Date.now() + milliseconds) % BEAT_MILLISECONDS),
    );
    writes.listeners.add(wake);
  });
}

/** Polls while the tab is visible. Gives the last poll's error. */
export function usePolling(poller: Poller): ApiError | undefined {
  const [error, setError] = useState<ApiError>();
  const active = useStore(visible);
  useEffect(() => {
    const stop = new AbortController();
    async function repeat() {
      while (!stop.signal.aborted) {
        try {
          const pause = await poller.poll(stop.signal);
          setError(undefined);
          await rest(pause);
        } catch (failure) {
          if (!stop.signal.aborted) setError(asApiError(failure));
          await rest(BEAT_MILLISECONDS);
        }
      }
    }
    if (active) repeat();
    return () => stop.abort();
  }, [poller, active]);
  return error;
}
