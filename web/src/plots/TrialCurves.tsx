import { useMemo } from "preact/hooks";
import { useFetchAll } from "../api/fetching";
import { trialPath, withQuery } from "../api/paths";
import type { Curve, Point } from "../api/types";
import { parseNumber } from "../model/format";
import { fits } from "../model/scale";
import type { Trial } from "../model/trial";
import { Card } from "../ui/Card";
import { Empty, Loading } from "../ui/Notice";
import { type CurveStyle, Curves, endingKeys } from "./Curves";
import { type Key, Legend } from "./Legend";
import type { Palette } from "./palette";
import type { View } from "./view";

const MOST_POINTS = 500;

const style = (palette: Palette, _: Curve, position: number): CurveStyle => ({
  color: palette.series[position],
  width: 1.5,
});

function curveOf(trial: Trial, points: Point[], metric: string): Curve {
  const own = points.filter(({ name }) => name === metric);
  return {
    trial: trial.name,
    state: trial.state,
    steps: own.map(({ step }) => step),
    values: own.map(({ value }) => value),
  };
}

/** A chart for each metric that these few trials have reported. */
export function TrialCurves({ experiment, space: { metrics }, trials }: Omit<View, "metric" | "best">) {
  const urls = trials.map((trial) => withQuery(trialPath(trial, "metrics"), { maxPoints: MOST_POINTS }));
  const { data, error } = useFetchAll<{ points: Point[] }>(urls, trials.map(({ version }) => version).join());
  // biome-ignore lint/correctness/useExhaustiveDependencies: a change in these trials brings new data
  const charts = useMemo(
    () =>
      metrics
        .map((metric) => ({
          metric,
          curves: trials.map((trial, at) => curveOf(trial, data?.[at]?.points ?? [], metric.name)),
        }))
        .filter(({ curves }) => curves.some(({ values }) => values.some((value) => fits(parseNumber(value))))),
    [data, experiment.metadata.generation],
  );
  const names = trials.map(({ number }, position): Key => [`line series-${position}`, `#${number}`]);
  return (
    <Card title="Curves">
      {!data ? (
        <Loading error={error} />
      ) : charts.length ? (
        <div class="multiples large">
          {charts.map(({ metric, curves }) => (
            <Curves
              key={metric.key}
              curves={curves}
              metric={metric}
              stepName={experiment.spec.objective.stepMetricName}
              style={style}
              detailed
            />
          ))}
        </div>
      ) : (
        <Empty title="No finite value has been reported" />
      )}
      {charts.length > 0 && <Legend keys={[...(trials.length > 1 ? names : []), ...endingKeys(trials)]} />}
    </Card>
  );
}
