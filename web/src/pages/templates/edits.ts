// Unsaved edits of templates, and the request that saves one.
import { configMapPath } from "../../api/paths";
import type { Template } from "../../model/templates";

export interface Edit {
  /** The stored text that it began from; undefined for a new template. */
  base?: string;
  text: string;
}

const PREFIX = "template ";

export const editKey = (id: string): string => PREFIX + id;

export const editedIds = (keys: string[]): string[] =>
  keys.flatMap((key) => (key.startsWith(PREFIX) ? [key.slice(PREFIX.length)] : []));

/** The address and body of a PATCH, which creates the ConfigMap if need be. */
export function saving({ owner: { namespace, name }, key }: Template, text: string): [string, string] {
  const map = { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { [key]: text } };
  return [configMapPath({ namespace, name }), JSON.stringify(map)];
}
