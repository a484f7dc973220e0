import { useCallback, useMemo } from "preact/hooks";
import type { Dimension } from "../model/dimension";
import { plural } from "../model/format";
import { experimentLink } from "../state/route";
import { Card } from "../ui/Card";
import { useAxisChoice } from "./axisChoice";
import { Chart } from "./Chart";
import { axis, dots, type Figure, omissions, plane, plottable, stroke } from "./figure";
import { Legend } from "./Legend";
import { NoResults } from "./NoResults";
import type { Palette } from "./palette";
import type { View } from "./view";

function FrontChart({
  experiment,
  space,
  trials,
  x,
  y,
  joined,
}: View & { x: Dimension; y: Dimension; joined: boolean }) {
  const shown = useMemo(() => plottable(trials, x, y), [trials, x, y]);
  // As text, so that a new copy of the same list draws nothing.
  const members = experiment.status.paretoTrialList?.join(" ") ?? "";
  const draw = useCallback(
    (palette: Palette): Figure => {
      const names = new Set(members.split(" "));
      const front = shown.filter(({ name }) => names.has(name)).sort((a, b) => x.value(a) - x.value(b));
      const placement = { x: x.value, y: y.value, about: [...space.metrics, ...space.parameters] };
      const titled = (objective: Dimension) =>
        axis(palette, { ...objective, label: `${objective.name} (${objective.direction})` });
      return {
        option: plane(titled(x), titled(y)),
        layers: [
          dots(
            "others",
            shown.filter(({ name }) => !names.has(name)),
            placement,
            { color: palette.neutral, opacity: 0.6 },
          ),
          stroke("edge", joined ? front.map((trial) => [x.value(trial), y.value(trial)]) : [], {
            color: palette.accent,
            width: 1,
          }),
          dots("front", front, placement, { color: palette.accent, opacity: 1 }, { symbolSize: 9, z: 5 }),
        ],
      };
    },
    [shown, members, space, x, y, joined],
  );
  if (!shown.length) return <NoResults />;
  return (
    <>
      <Chart label={`${y.name} against ${x.name}, with the Pareto front`} draw={draw} height={320} />
      <Legend
        keys={[
          ["dot accent", "On the front"],
          ["dot neutral", "Dominated or outside the constraints"],
        ]}
      />
      <p class="note">{omissions(trials, shown)}</p>
    </>
  );
}

export function Pareto(view: View) {
  const { metadata, status } = view.experiment;
  const objectives = view.space.metrics.filter(({ direction }) => direction);
  const { x, y, tools } = useAxisChoice(objectives);
  if (!x || !y) return null;
  const table = experimentLink(metadata, ["trials"], { state: "Pareto" });
  const note = (
    <a href={table}>{plural(status.paretoTrialList?.length ?? 0, "trial")} that no other beats in every objective</a>
  );
  return (
    <Card title="Pareto front" note={note} tools={objectives.length > 2 && tools}>
      <FrontChart {...view} x={x} y={y} joined={objectives.length === 2} />
    </Card>
  );
}
