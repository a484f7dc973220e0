import { useCallback, useMemo } from "preact/hooks";
import { useFetch } from "../api/fetching";
import { experimentPath, withQuery } from "../api/paths";
import type { Curve } from "../api/types";
import { plural } from "../model/format";
import { stateTone } from "../model/states";
import { isActive, type Trial } from "../model/trial";
import { trialLink } from "../state/route";
import { Card } from "../ui/Card";
import { Empty, Loading } from "../ui/Notice";
import { type CurveStyle, Curves, endingKeys } from "./Curves";
import { isOutlier } from "./figure";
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
  // The fences are those of final values, so they choose whole curves and cut none.
  const [curves, hidden] = useMemo(() => {
    const namesOf = (test: (trial: Trial) => unknown) => new Set(trials.filter(test).map((trial) => trial.name));
    const imported = namesOf((one) => one.imported);
    const left = namesOf((one) => one.invalidated || (!isActive(one) && isOutlier(metric.value(one), metric)));
    // A lone imported result belongs to no step.
    const reported = data?.curves.filter(({ trial, steps }) => steps.length > 1 || !imported.has(trial)) ?? [];
    const shown = reported.filter(({ trial }) => !left.has(trial));
    return [shown, reported.length - shown.length] as const;
  }, [data, trials, metric]);
  const address = useCallback(
    ({ trial }: Curve) => trialLink({ namespace, experiment: name, name: trial }),
    [namespace, name],
  );
  const style = useCallback(
    (palette: Palette, { trial, state }: Curve): CurveStyle => {
      if (trial === best) return { color: palette.text, width: 2 };
      if (state === "Running") return { color: palette.accent, width: 2 };
      return { color: palette[state === "Succeeded" ? "neutral" : stateTone(state)], width: 1, opacity: 0.7 };
    },
    [best],
  );
  const has = (state: string) => curves.some((curve) => curve.state === state);
  const scope = trials.length > MOST_TRIALS ? `The best trial and the newest ${MOST_TRIALS}` : "Each trial's reports";
  const note = hidden ? `${scope}, less ${plural(hidden, "outlying or invalidated trial")}` : scope;
  return (
    <Card title="Learning curves" span="half" note={note}>
      {!data ? (
        <Loading error={error} />
      ) : curves.some(({ steps }) => steps.length > 1) ? (
        <>
          <Curves
            curves={curves}
            metric={metric}
            stepName={experiment.spec.objective.stepMetricName}
            style={style}
            address={address}
          />
          <Legend
            keys={[
              !!best && ["line", "Best"],
              has("Running") && ["line accent", "Running"],
              has("Succeeded") && ["line neutral", "Succeeded"],
              ...endingKeys(curves),
            ]}
          />
        </>
      ) : (
        <Empty title={experiment.status.completionTime ? "No curves" : "No curves yet"}>
          A trial draws one by reporting {metric.name} more than once.
        </Empty>
      )}
    </Card>
  );
}
