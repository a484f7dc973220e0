import { useEffect, useMemo } from "preact/hooks";
import { visible } from "../state/connection";
import { Store, useStore } from "../state/store";
import { ApiError, asApiError, get, pause, persist, stream } from "./client";
import { type Query, withQuery } from "./paths";
import type { Resource, Status } from "./types";

type WatchEvent<R> =
  { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: R } | { type: "ERROR"; object: Status };

/** Sorts as text by time of creation. Times have whole seconds, so a trial's number or the name settles a tie. */
function birthKey({ metadata, status }: Resource & { status?: { number?: number } }): string {
  return `${metadata.creationTimestamp} ${String(status?.number ?? "").padStart(12)} ${metadata.name}`;
}

/** A list that a watch keeps current. */
class Collection<R extends Resource, T> {
  readonly items = new Store<T[] | undefined>(undefined);
  private readonly byUid = new Map<string, { key: string; item: T }>();
  private version: string | undefined;
  private timer: number | undefined;

  constructor(
    private readonly url: string,
    private readonly convert: (resource: R) => T,
  ) {}

  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        if (!this.version) await this.list(signal);
        await this.watch(signal);
      } catch (error) {
        if (asApiError(error).code !== 410) throw error;
        this.version = undefined;
      }
      await pause(200);
    }
  }

  private async list(signal: AbortSignal): Promise<void> {
    const list = await get<Resource & { items: R[] }>(this.url, signal);
    this.byUid.clear();
    for (const item of list.items) this.keep(item);
    this.version = list.metadata.resourceVersion;
    this.publish();
  }

  private watch(signal: AbortSignal): Promise<void> {
    let unfinished = "";
    return stream(`${this.url}&watch=true&allowWatchBookmarks=true&resourceVersion=${this.version}`, signal, (text) => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.apply(JSON.parse(line));
    });
  }

  private apply(event: WatchEvent<R>): void {
    if (event.type === "ERROR") throw new ApiError(event.object);
    const { uid, resourceVersion } = event.object.metadata;
    this.version = resourceVersion;
    if (event.type === "BOOKMARK") return;
    if (event.type === "DELETED") this.byUid.delete(uid);
    else this.keep(event.object);
    // Redrawing costs more as the list grows, so it is done less often: once a second at 10,000 items.
    this.timer ??= setTimeout(() => this.publish(), Math.max(100, this.byUid.size / 10));
  }

  private keep(resource: R): void {
    this.byUid.set(resource.metadata.uid, { key: birthKey(resource), item: this.convert(resource) });
  }

  private publish(): void {
    this.timer = undefined;
    // A watch sends objects in the order of their latest change.
    const entries = [...this.byUid.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
    this.items.set(entries.map(({ item }) => item));
  }
}

/** The objects at `path`, oldest first, or undefined until they are known. `convert` must be a constant. */
export function useWatch<R extends Resource, T>(
  path: string,
  query: Query,
  convert: (resource: R) => T,
): T[] | undefined {
  const url = withQuery(path, { brief: true, ...query });
  const collection = useMemo(() => new Collection(url, convert), [url, convert]);
  // Browsers allow six connections to a host over all tabs, so a hidden tab holds none.
  const active = useStore(visible);
  useEffect(() => {
    if (!active) return;
    const stop = new AbortController();
    persist(() => collection.follow(stop.signal), stop.signal);
    return () => stop.abort();
  }, [collection, active]);
  return useStore(collection.items);
}

export const unchanged = <R>(resource: R): R => resource;
