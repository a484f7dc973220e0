import type { Experiment } from "../api/types";
import type { Dimension, Space } from "../model/dimension";
import type { Trial } from "../model/trial";

/** What an experiment's pages and plots are drawn from. */
export interface View {
  experiment: Experiment;
  space: Space;
  trials: Trial[];
  /** The metric that the user looks at, on the scale that they chose. */
  metric: Dimension;
  /** The best trial's name. */
  best: string | undefined;
}
