import { useFetch } from "./fetching";
import { CAPABILITIES } from "./paths";
import type { Capabilities } from "./types";

const UNKNOWN: Capabilities = {
  algorithms: [],
  earlyStopping: [],
  collectors: [],
  collectorSources: {},
  workerRunners: [],
};

export const useCapabilities = (): Capabilities => useFetch<Capabilities>(CAPABILITIES).data ?? UNKNOWN;
