import { useCallback, useMemo } from "preact/hooks";
import type { Dimension } from "../model/dimension";
import { plural } from "../model/format";
import type { Trial } from "../model/trial";
import { experimentLink } from "../state/route";
import { Card } from "../ui/Card";
import { axis, positionOn } from "./axis";
import { useAxisChoice } from "./axisChoice";
import { Chart } from "./Chart";
import { type Figure, omissions, outcomeDots, plane, plottable, stroke } from "./figure";
import { Legend } from "./Legend";
import { NoResults } from "./NoResults";
import type { Palette } from "./palette";
import { useScaled } from "./scaling";
import type { View } from "./view";

interface Props extends View {
  across: Dimension;
  up: Dimension;
  joined: boolean;
}

function FrontChart({ experiment, space, trials, across, up, joined }: Props) {
  // As text, so that a new copy of the same list draws nothing.
  const members = experiment.status.paretoTrialList?.join(" ") ?? "";
  const x = useScaled(across, trials, members);
  const y = useScaled(up, trials, members);
  const shown = useMemo(() => plottable(trials, x, y), [trials, x, y]);
  const draw = useCallback(
    (palette: Palette): Figure => {
      const names = new Set(members.split(" "));
      const front = shown.filter(({ name }) => names.has(name)).sort((a, b) => x.value(a) - x.value(b));
      const others = shown.filter(({ name }) => !names.has(name));
      const placement = { x: positionOn(x), y: positionOn(y), about: [...space.metrics, ...space.parameters] };
      const point = (trial: Trial) => [placement.x(trial), placement.y(trial)];
      const titled = (objective: Dimension) =>
        axis(palette, { ...objective, label: `${objective.name} (${objective.direction})` });
      return {
        option: plane(titled(x), titled(y)),
        layers: [
          ...outcomeDots("others", others, placement, { color: palette.neutral, opacity: 0.6 }),
          stroke("edge", joined ? front.map(point) : [], { color: palette.accent, width: 1 }),
          ...outcomeDots("front", front, placement, { color: palette.accent, opacity: 1 }, { symbolSize: 9, z: 5 }),
        ],
      };
    },
    [shown, members, space, x, y, joined],
  );
  if (!shown.length) return <NoResults experiment={experiment} trials={trials} />;
  return (
    <>
      <Chart label={`${y.name} against ${x.name}, with the Pareto front`} draw={draw} height={320} />
      <Legend
        keys={[
          ["dot accent", "On the front"],
          ["dot neutral", "Dominated or outside the constraints"],
          shown.some(({ state }) => state === "EarlyStopped") && ["triangle", "Stopped early"],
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
  const table = experimentLink(metadata, ["trials"], { state: "Pareto", q: "", brush: "" });
  const note = (
    <a href={table}>{plural(status.paretoTrialList?.length ?? 0, "trial")} that no other beats in every objective</a>
  );
  return (
    <Card title="Pareto front" note={note} tools={objectives.length > 2 && tools}>
      <FrontChart {...view} across={x} up={y} joined={objectives.length === 2} />
    </Card>
  );
}
