import { useEffect, useState } from "preact/hooks";
import type { Experiment } from "../api/types";
import { experimentState } from "../model/experiment";

const PATIENCE_MILLISECONDS = 3000;

/** The experiment's state, without the short waits between trials, which would make the page flicker. */
export function useSteadyState(experiment: Experiment): string {
  const state = experimentState(experiment);
  const [wasRunning, setWasRunning] = useState(false);
  useEffect(() => {
    if (state !== "Waiting") return setWasRunning(state === "Running");
    const timer = setTimeout(() => setWasRunning(false), PATIENCE_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [state]);
  return state === "Waiting" && wasRunning ? "Running" : state;
}
