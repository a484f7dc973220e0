import { useCallback } from "preact/hooks";
import { useFetch } from "../api/fetching";
import { experimentPath, withQuery } from "../api/paths";
import type { Curve } from "../api/types";
import { experimentLink } from "../state/route";
import { Card } from "../ui/Card";
import { Empty, Loading } from "../ui/Notice";
import { type CurveStyle, Curves } from "./Curves";
import { Legend } from "./Legend";
import type { Palette } from "./palette";
import type { View } from "./view";

const MOST_TRIALS = 60;
const MOST_POINTS = 100;

export function LearningCurves({ experiment, trials, metric, best }: View) {
  const { namespace, name } = experiment.metadata;
  const query = { metric: metric.name, maxTrials: MOST_TRIALS, maxPoints: MOST_POINTS };
  const { data, error } = useFetch<{ curves: Curve[] }>(
    withQuery(experimentPath({ namespace, name }, "curves"), query),
    trials,
  );
  const address = useCallback(
    ({ trial }: Curve) => experimentLink({ namespace, name }, ["trials", trial]),
    [namespace, name],
  );
  const style = useCallback(
    (palette: Palette, { trial, state }: Curve): CurveStyle => {
      if (trial === best) return { color: palette.text, width: 2 };
      if (state === "Running") return { color: palette.accent, width: 2 };
      return { color: state === "EarlyStopped" ? palette.warn : palette.neutral, width: 1, opacity: 0.7 };
    },
    [best],
  );
  const has = (state: string) => data?.curves.some((curve) => curve.state === state) ?? false;
  const note = trials.length > MOST_TRIALS ? `The best trial and the newest ${MOST_TRIALS}` : "Each trial's reports";
  return (
    <Card title="Learning curves" span="half" note={note}>
      {!data ? (
        <Loading error={error} />
      ) : data.curves.some(({ steps }) => steps.length > 1) ? (
        <>
          <Curves curves={data.curves} metric={metric} style={style} address={address} />
          <Legend
            keys={[
              ["line", "Best"],
              has("Running") && ["line accent", "Running"],
              has("EarlyStopped") && ["triangle warn", "Stopped early"],
              ["line neutral", "Others"],
            ]}
          />
        </>
      ) : (
        <Empty title="No curves yet">A trial draws one by reporting {metric.name} more than once.</Empty>
      )}
    </Card>
  );
}
