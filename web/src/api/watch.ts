import { useMemo } from "preact/hooks";
import { Store, useStore } from "../state/store";
import { ApiError, asApiError, get } from "./client";
import type { Fetched } from "./fetching";
import { experimentsPath, type Query, withQuery } from "./paths";
import { type Poller, readNews, usePolling } from "./polling";
import type { Experiment, Resource, Status } from "./types";

type WatchEvent<R> =
  { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: R } | { type: "ERROR"; object: Status };

/** Sorts as text by time of creation. Times have whole seconds, so a trial's number or the name settles a tie. */
function birthKey({ metadata, status }: Resource & { status?: { number?: number } }): string {
  return `${metadata.creationTimestamp} ${String(status?.number ?? "").padStart(12)} ${metadata.name}`;
}

/** A list that a watch keeps current. */
class Collection<R extends Resource, T> implements Poller {
  readonly items = new Store<T[] | undefined>(undefined);
  private readonly byUid = new Map<string, { key: string; item: T }>();
  private version: string | undefined;

  constructor(
    private readonly url: string,
    private readonly convert: (resource: R) => T,
  ) {}

  async poll(signal: AbortSignal): Promise<number> {
    try {
      await (this.version ? this.catchUp(signal) : this.list(signal));
    } catch (error) {
      if (asApiError(error).code !== 410) throw error;
      this.version = undefined;
    }
    // Redrawing costs more as the list grows, so it is done less often: about once a second at 10,000 items.
    return this.byUid.size / 12;
  }

  private async list(signal: AbortSignal): Promise<void> {
    const list = await get<Resource & { items: R[] }>(this.url, signal);
    this.byUid.clear();
    for (const item of list.items) this.keep(item);
    this.version = list.metadata.resourceVersion;
    this.publish();
  }

  private async catchUp(signal: AbortSignal): Promise<void> {
    const url = `${this.url}&watch=true&wait=false&allowWatchBookmarks=true&resourceVersion=${this.version}`;
    const lines = new TextDecoder().decode(await readNews(url, signal)).split("\n");
    const events = lines.filter(Boolean).map((line): WatchEvent<R> => JSON.parse(line));
    try {
      for (const event of events) this.apply(event);
    } finally {
      if (events.some(({ type }) => type !== "BOOKMARK")) this.publish();
    }
  }

  private apply(event: WatchEvent<R>): void {
    if (event.type === "ERROR") throw new ApiError(event.object);
    this.version = event.object.metadata.resourceVersion;
    if (event.type === "DELETED") this.byUid.delete(event.object.metadata.uid);
    else if (event.type !== "BOOKMARK") this.keep(event.object);
  }

  private keep(resource: R): void {
    this.byUid.set(resource.metadata.uid, { key: birthKey(resource), item: this.convert(resource) });
  }

  private publish(): void {
    // A watch sends objects in the order of their latest change.
    const entries = [...this.byUid.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
    this.items.set(entries.map(({ item }) => item));
  }
}

/** The objects at `path`, oldest first. `convert` must be a constant. */
export function useWatch<R extends Resource, T>(path: string, query: Query, convert: (resource: R) => T): Fetched<T[]> {
  const url = withQuery(path, { brief: true, ...query });
  const collection = useMemo(() => new Collection(url, convert), [url, convert]);
  const error = usePolling(collection);
  return { data: useStore(collection.items), error };
}

export const unchanged = <R>(resource: R): R => resource;

/** A list of that experiment, or an empty one. */
export const useExperiment = (namespace: string, name: string): Fetched<Experiment[]> =>
  useWatch(experimentsPath(namespace), { fieldSelector: `metadata.name=${name}` }, unchanged<Experiment>);
