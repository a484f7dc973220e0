// Addresses in the API. They are relative, so that a proxy may serve the dashboard under a prefix.
import type { Resource } from "./types";

export type Query = Record<string, string | number | boolean | undefined>;
type Name = Pick<Resource["metadata"], "name" | "namespace">;

const KATIB = "apis/kubeflow.org/v1beta1";
export const SESSION = "trimpot/v1/session";
export const CAPABILITIES = "trimpot/v1/capabilities";

export const encodePath = (parts: string[]): string => parts.map(encodeURIComponent).join("/");
const within = (namespace?: string): string => (namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "");

export const experimentsPath = (namespace?: string): string => `${KATIB}${within(namespace)}/experiments`;
export const trialsPath = (namespace: string): string => `${KATIB}${within(namespace)}/trials`;
export const configMapsPath = (namespace?: string): string => `api/v1${within(namespace)}/configmaps`;
export const previewPath = (namespace: string): string => `trimpot/v1${within(namespace)}/preview`;

export const experimentPath = ({ namespace, name }: Name, ...rest: string[]): string =>
  `${experimentsPath(namespace)}/${encodePath([name, ...rest])}`;
export const trialPath = ({ namespace, name }: Name, ...rest: string[]): string =>
  `${trialsPath(namespace)}/${encodePath([name, ...rest])}`;
export const configMapPath = ({ namespace, name }: Name): string =>
  `${configMapsPath(namespace)}/${encodePath([name])}`;

export const secretPath = ({ namespace, name }: Name): string =>
  `api/v1${within(namespace)}/secrets/${encodePath([name])}`;

/** Leaves out what is undefined or empty. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : path;
}
