import { useEffect, useRef, useState } from "preact/hooks";
import { online } from "../state/connection";
import { useStore } from "../state/store";
import { type ApiError, asApiError, get, pause } from "./client";

export interface Fetched<T> {
  data?: T;
  error?: ApiError;
}

const LEAST_GAP_MILLISECONDS = 1000;
/** The gap is this many times as long as the last request took, so that costly ones do not burden the service. */
const GAP_FACTOR = 10;

/** Reads the addresses, and again at a polite pace whenever `revision` has changed. A failure keeps the last data. */
export function useFetchAll<T>(urls: string[], revision?: unknown): Fetched<T[]> {
  const key = urls.join(" ");
  const [result, setResult] = useState<Fetched<T[]> & { key?: string }>({});
  const refresh = useRef(() => {});
  const connected = useStore(online);

  useEffect(() => {
    const stop = new AbortController();
    let stale = false;
    let busy = false;
    refresh.current = async () => {
      stale = true;
      if (busy) return;
      for (busy = true; stale && !stop.signal.aborted; ) {
        stale = false;
        const start = performance.now();
        const outcome = await Promise.all((key ? key.split(" ") : []).map((url) => get<T>(url, stop.signal))).then(
          (data) => ({ data }),
          (error) => ({ error: asApiError(error) }),
        );
        if (!stop.signal.aborted)
          setResult((last) => ({ data: last.key === key ? last.data : undefined, key, ...outcome }));
        await pause(Math.max(LEAST_GAP_MILLISECONDS, GAP_FACTOR * (performance.now() - start)));
      }
      busy = false;
    };
    return () => stop.abort();
  }, [key]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: these are the reasons to read again
  useEffect(() => {
    if (connected) refresh.current();
  }, [key, revision, connected]);

  return result.key === key ? result : {};
}

export function useFetch<T>(url: string | undefined, revision?: unknown): Fetched<T> {
  const { data, error } = useFetchAll<T>(url ? [url] : [], revision);
  return { data: data?.[0], error };
}
