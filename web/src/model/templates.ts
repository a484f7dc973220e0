import type { ConfigMap } from "../api/types";

/** One key of a ConfigMap. */
export interface Template {
  /** NAMESPACE/NAME/KEY */
  id: string;
  owner: { namespace: string; name: string };
  key: string;
  /** Undefined if it is not stored. */
  text?: string;
}

export function templateAt(id: string): Template {
  const [namespace = "", name = "", ...key] = id.split("/");
  return { id, owner: { namespace, name }, key: key.join("/") };
}

export const templatesOf = (maps: ConfigMap[] = []): Template[] =>
  maps.flatMap(({ metadata: owner, data = {} }) =>
    Object.entries(data).map(([key, text]) => ({ id: `${owner.namespace}/${owner.name}/${key}`, owner, key, text })),
  );
