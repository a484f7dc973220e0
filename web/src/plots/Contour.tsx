import { useCallback, useMemo } from "preact/hooks";
import type { Dimension } from "../model/dimension";
import { type Ranked, ranked } from "../model/ranking";
import { ruler } from "../model/scale";
import { type Sample, surface } from "../model/surface";
import { Card } from "../ui/Card";
import { axis, extent, positionOn, slanted } from "./axis";
import { useAxisChoice } from "./axisChoice";
import { Chart } from "./Chart";
import { type Figure, type Layer, omissions, outcomeDots, plane, plottable, thinned } from "./figure";
import { Legend, Ramp } from "./Legend";
import { NoResults } from "./NoResults";
import { type Palette, shade } from "./palette";
import type { View } from "./view";

const PIXELS = 360;
const MOST_DOTS = 400;

/** Filled contours of the samples' ranks, as a picture behind the plot. */
function bands(palette: Palette, metric: Dimension, samples: Sample[]): Layer {
  const rankAt = surface(samples);
  const image = Object.assign(document.createElement("canvas"), { width: PIXELS, height: PIXELS });
  const context = image.getContext("2d");
  for (let row = 0; context && row < PIXELS; row++) {
    const bandAt = (column: number) => shade(palette, metric, rankAt(column / PIXELS, 1 - row / PIXELS));
    for (let start = 0, end = 0; start < PIXELS; start = end) {
      const current = bandAt(start);
      while (end < PIXELS && bandAt(end) === current) end++;
      context.fillStyle = current;
      context.fillRect(start, row, end - start, 1);
    }
  }
  return {
    series: {
      type: "custom",
      name: "surface",
      silent: true,
      data: [[]],
      renderItem: ({ coordSys }) => {
        const { x, y, width, height } = coordSys as unknown as DOMRect;
        return { type: "image", style: { image, x, y, width, height } };
      },
    },
  };
}

function ContourChart({ entries, metric, x, y }: { entries: Ranked[]; metric: Dimension; x: Dimension; y: Dimension }) {
  const draw = useCallback(
    (palette: Palette): Figure => {
      const trials = entries.map(({ trial }) => trial);
      const [xRange, yRange] = [extent(x, trials), extent(y, trials)];
      const [across, up] = [ruler(x, xRange), ruler(y, yRange)];
      const placement = { x: positionOn(x), y: positionOn(y), about: [metric, x, y] };
      const samples = entries.map(({ trial, rank }) => ({
        x: across.shareOf(placement.x(trial)),
        y: up.shareOf(placement.y(trial)),
        value: rank,
      }));
      const style = { color: palette.surface, borderColor: palette.text, borderWidth: 1, opacity: 0.85 };
      return {
        option: plane(slanted(axis(palette, x, xRange)), axis(palette, y, yRange)),
        layers: [
          bands(palette, metric, samples),
          ...outcomeDots("trials", thinned(trials, MOST_DOTS), placement, style, { symbolSize: 6, z: 5 }),
        ],
      };
    },
    [entries, metric, x, y],
  );
  return <Chart label={`${metric.name} over ${x.name} and ${y.name}`} draw={draw} height={360} />;
}

export function Contour({ experiment, space, trials, metric }: View) {
  const { x, y, tools } = useAxisChoice(space.parameters);
  const shown = useMemo(() => (x && y ? plottable(trials, metric, x, y) : []), [trials, metric, x, y]);
  const entries = useMemo(() => ranked(shown, metric), [shown, metric]);
  if (!x || !y) return null;
  return (
    <Card
      title="Contour"
      span="most"
      note={omissions(trials, shown) || "Interpolated between the trials"}
      tools={tools}
    >
      {shown.length ? (
        <>
          <ContourChart entries={entries} metric={metric} x={x} y={y} />
          <Ramp metric={metric} entries={entries} />
          <Legend keys={[shown.some(({ state }) => state === "EarlyStopped") && ["triangle", "Stopped early"]]} />
        </>
      ) : (
        <NoResults experiment={experiment} trials={trials} />
      )}
    </Card>
  );
}
