import { useCallback, useMemo } from "preact/hooks";
import { type Dimension, sign } from "../model/dimension";
import { plural } from "../model/format";
import type { Trial } from "../model/trial";
import { Card } from "../ui/Card";
import { Chart } from "./Chart";
import { axis, type Figure, omissions, plane, plottable, resultDots, stroke } from "./figure";
import { Legend, resultKeys } from "./Legend";
import { NoResults } from "./NoResults";
import type { Palette } from "./palette";
import type { View } from "./view";

/** A point for each improvement, and one to carry the line to the last trial. */
function bestSoFar(trials: Trial[], metric: Dimension): number[][] {
  const points: number[][] = [];
  let best = sign(metric) * Infinity;
  for (const trial of trials) {
    const value = metric.value(trial);
    const improves = trial.feasible && sign(metric) * value < sign(metric) * best;
    if (improves) best = value;
    if (improves || (points.length && trial === trials.at(-1))) points.push([trial.number, best]);
  }
  return points;
}

export function History({ space, trials, metric, best }: View) {
  const shown = useMemo(() => plottable(trials, metric), [trials, metric]);
  const draw = useCallback(
    (palette: Palette): Figure => ({
      option: plane(axis(palette, { label: "trial", log: false, integer: true }), axis(palette, metric)),
      layers: [
        stroke(
          "best so far",
          metric.direction ? bestSoFar(shown, metric) : [],
          { color: palette.text, width: 1.5 },
          { step: "end" },
        ),
        ...resultDots(
          palette,
          shown,
          { x: (trial) => trial.number, y: metric.value, about: [metric, ...space.parameters] },
          best,
        ),
      ],
    }),
    [shown, metric, space, best],
  );
  return (
    <Card title="History" span="most" note={omissions(trials, shown)}>
      {shown.length ? (
        <>
          <Chart label={`${metric.name} of ${plural(shown.length, "trial")}, in order`} draw={draw} height={280} />
          <Legend keys={[...resultKeys(shown), !!metric.direction && ["line", "Best so far"]]} />
        </>
      ) : (
        <NoResults />
      )}
    </Card>
  );
}
