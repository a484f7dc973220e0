// The address, kept in the fragment: #/PATH?QUERY. The path is the page, and the query is how it is shown.
import { useEffect } from "preact/hooks";
import { encodePath, type Query, withQuery } from "../api/paths";
import { Store, useStore } from "./store";

interface Route {
  path: string[];
  query: Record<string, string | undefined>;
}

function read(): Route {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  // The names in paths are Kubernetes names, which need no decoding.
  return { path: path.split("/").filter(Boolean), query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

export const link = (path: string[], query: Query = {}): string => withQuery(`#/${encodePath(path)}`, query);

let listQuery: Route["query"] = {};
function noteListQuery(): void {
  if (!route.value.path.length) listQuery = route.value.query;
}
route.listeners.add(noteListQuery);
noteListQuery();

/** The list of experiments, filtered as it was left. */
export const listLink = (): string => link([], listQuery);

/** Links within an experiment keep its filters, brushes and ticks. */
export function experimentLink(of: { namespace: string; name: string }, rest: string[] = [], query?: Query): string {
  const top = ["experiments", of.namespace, of.name];
  const { attempt: _attempt, replica: _replica, ...shared } = route.value.query;
  const isInside = top.every((part, at) => part === route.value.path[at]);
  return link([...top, ...rest], { ...(isInside && shared), ...query });
}

export function trialLink(
  trial: { namespace: string; experiment: string; name: string },
  tab = "",
  query?: Query,
): string {
  const rest = ["trials", trial.name, tab].filter(Boolean);
  return experimentLink({ namespace: trial.namespace, name: trial.experiment }, rest, query);
}

export function navigate(address: string): void {
  location.hash = address;
}

/** Changes the address without a step in the history. */
export function redirect(address: string): void {
  history.replaceState(null, "", address);
  route.set(read());
}

export function setQuery(changes: Query): void {
  redirect(link(route.value.path, { ...route.value.query, ...changes }));
}

export const useQuery = (): Route["query"] => useStore(route).query;

/** Names the page, and starts keyboards and screen readers at its top. */
export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Trimpot`;
    if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);
}
