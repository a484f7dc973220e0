import type { ConfigMap } from "../api/types";

/** One key of a ConfigMap. */
export interface Template {
  /** NAMESPACE/NAME/KEY */
  id: string;
  owner: ConfigMap["metadata"];
  key: string;
  text: string;
}

export const templatesOf = (maps: ConfigMap[] = []): Template[] =>
  maps.flatMap(({ metadata: owner, data = {} }) =>
    Object.entries(data).map(([key, text]) => ({ id: `${owner.namespace}/${owner.name}/${key}`, owner, key, text })),
  );
