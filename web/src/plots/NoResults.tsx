import { hasResult } from "../model/trial";
import { Empty } from "../ui/Notice";
import type { View } from "./view";

export function NoResults({ experiment, trials }: Pick<View, "experiment" | "trials">) {
  if (trials.some(hasResult))
    return <Empty title="Nothing to plot">No valid result has a finite value on these axes.</Empty>;
  if (experiment.status.completionTime) return <Empty title="Nothing to plot">No trial gave a result.</Empty>;
  return <Empty title="Nothing to plot yet">This fills in as trials finish with a finite value.</Empty>;
}
