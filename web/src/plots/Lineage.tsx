import { useCallback } from "preact/hooks";
import type { Trial } from "../model/trial";
import { Card } from "../ui/Card";
import { axis, counting, positionOn } from "./axis";
import { Chart } from "./Chart";
import { type Figure, plane, plottable, resultDots, stroke } from "./figure";
import { Legend, resultKeys } from "./Legend";
import type { Palette } from "./palette";
import type { View } from "./view";

/** Which trial went on from which, in PBT and Hyperband. */
export function Lineage({ space, trials, metric, best }: View) {
  const draw = useCallback(
    (palette: Palette): Figure => {
      const generations = new Map<string | undefined, number>();
      for (const { name, parent } of trials) generations.set(name, (generations.get(parent) ?? -1) + 1);
      const shown = plottable(trials, metric);
      const byName = new Map<string | undefined, Trial>(shown.map((trial) => [trial.name, trial]));
      const x = (trial: Trial) => generations.get(trial.name) ?? 0;
      const y = positionOn(metric);
      const point = (trial: Trial) => [x(trial), y(trial)];
      const edges = shown.flatMap((child) => {
        const parent = byName.get(child.parent);
        return parent ? [point(parent), point(child), [null, null]] : [];
      });
      const ancestry = [];
      for (let trial = byName.get(best); trial; trial = byName.get(trial.parent)) ancestry.push(point(trial));
      return {
        option: plane(axis(palette, counting("generation")), axis(palette, metric)),
        layers: [
          stroke("descent", edges, { color: palette.neutral, width: 1, opacity: 0.7 }),
          stroke("ancestry", ancestry, { color: palette.text, width: 2 }),
          ...resultDots(palette, shown, { x, y, about: [metric, ...space.parameters] }, best),
        ],
      };
    },
    [trials, metric, space, best],
  );
  if (!trials.some(({ parent }) => parent)) return null;
  return (
    <Card title="Lineage" note="A line joins each trial to the one that it went on from">
      <Chart label={`${metric.name} by generation`} draw={draw} />
      <Legend keys={[...resultKeys(trials), ["line", "The best trial's ancestors"]]} />
    </Card>
  );
}
