import { useCallback, useMemo } from "preact/hooks";
import { COST, type Dimension, measure, type Space } from "../model/dimension";
import { costUnit } from "../model/experiment";
import { plural } from "../model/format";
import { beats, competes } from "../model/ranking";
import type { Trial } from "../model/trial";
import { setQuery, useQuery } from "../state/route";
import { Card } from "../ui/Card";
import { Select } from "../ui/Select";
import { axis, positionOn } from "./axis";
import { Chart } from "./Chart";
import { type Figure, omissions, plane, plottable, resultDots, stroke } from "./figure";
import { Legend, resultKeys } from "./Legend";
import { NoResults } from "./NoResults";
import type { Palette } from "./palette";
import type { View } from "./view";

const ORDER = measure("trial", ({ number }) => number, true);

/** What the trials that had ended by then cost together, whatever became of them. */
function spending(trials: Trial[], unit: string): Dimension {
  const totals = new Map<Trial, number>();
  let total = 0;
  for (const trial of trials.filter(({ end }) => end).sort((a, b) => (a.end ?? 0) - (b.end ?? 0))) {
    total += trial.cost || 0;
    totals.set(trial, total);
  }
  return measure(`cost so far (${unit})`, (trial) => totals.get(trial) ?? 0);
}

/** A point for each improvement, and one to carry the line to the last trial. */
function bestSoFar(trials: Trial[], across: Dimension, metric: Dimension, space: Space): number[][] {
  const inOrder = [...trials].sort((a, b) => across.value(a) - across.value(b));
  const points: number[][] = [];
  let best: Trial | undefined;
  for (const trial of inOrder) {
    if (competes(trial) && (!best || beats(trial, best, metric, space))) best = trial;
    if (best && (trial === best || trial === inOrder.at(-1)))
      points.push([across.value(trial), positionOn(metric)(best)]);
  }
  return points;
}

export function History({ experiment, space, trials, metric, best }: View) {
  const { against = experiment.spec.cost ? "cost" : "trial" } = useQuery();
  const unit = costUnit(experiment);
  const shown = useMemo(() => plottable(trials, metric), [trials, metric]);
  const draw = useCallback(
    (palette: Palette): Figure => {
      const across = against === "cost" ? spending(trials, unit) : ORDER;
      const about = [metric, ...(across === ORDER ? [] : [COST]), ...space.parameters];
      const steps = metric.direction ? bestSoFar(shown, across, metric, space) : [];
      return {
        option: plane(axis(palette, across), axis(palette, metric)),
        layers: [
          stroke("best so far", steps, { color: palette.text, width: 1.5 }, { step: "end" }),
          ...resultDots(palette, shown, { x: across.value, y: positionOn(metric), about }, best),
        ],
      };
    },
    [trials, shown, metric, space, best, against, unit],
  );
  const tools = (
    <Select
      label="Against"
      value={against}
      choices={["trial", "cost"]}
      onChange={(value) => setQuery({ against: value })}
    />
  );
  return (
    <Card title="History" span="most" note={omissions(trials, shown)} tools={shown.length > 0 && tools}>
      {shown.length ? (
        <>
          <Chart label={`${metric.name} of ${plural(shown.length, "trial")}, by ${against}`} draw={draw} height={280} />
          <Legend keys={[...resultKeys(shown), !!metric.direction && ["line", "Best so far"]]} />
        </>
      ) : (
        <NoResults experiment={experiment} trials={trials} />
      )}
    </Card>
  );
}
