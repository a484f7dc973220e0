import { useCallback, useMemo } from "preact/hooks";
import { bestFirst, type Dimension } from "../model/dimension";
import { type Sample, surface } from "../model/surface";
import type { Trial } from "../model/trial";
import { Card } from "../ui/Card";
import { useAxisChoice } from "./axisChoice";
import { Chart } from "./Chart";
import { axis, dots, extent, type Figure, type Layer, plane, plottable, thinned } from "./figure";
import { Ramp } from "./Legend";
import { NoResults } from "./NoResults";
import { band, type Palette } from "./palette";
import type { View } from "./view";

const PIXELS = 360;
const MOST_DOTS = 400;

/** Where a trial lies along the axis, from 0 to 1. */
function position(dimension: Dimension, range: [number, number]): (trial: Trial) => number {
  const scale = dimension.log ? Math.log : Number;
  const [low, high] = [scale(range[0]), scale(range[1])];
  return (trial) => (scale(dimension.value(trial)) - low) / (high - low);
}

/** Filled contours of the samples' ranks, as a picture behind the plot. */
function bands(palette: Palette, samples: Sample[]): Layer {
  const rankAt = surface(samples);
  const image = Object.assign(document.createElement("canvas"), { width: PIXELS, height: PIXELS });
  const context = image.getContext("2d");
  for (let row = 0; context && row < PIXELS; row++) {
    const bandAt = (column: number) => band(palette, rankAt(column / PIXELS, 1 - row / PIXELS));
    for (let start = 0, end = 0; start < PIXELS; start = end) {
      const current = bandAt(start);
      while (end < PIXELS && bandAt(end) === current) end++;
      context.fillStyle = palette.ramp[current] ?? "";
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

function ContourChart({ ranked, metric, x, y }: { ranked: Trial[]; metric: Dimension; x: Dimension; y: Dimension }) {
  const draw = useCallback(
    (palette: Palette): Figure => {
      const [xRange, yRange] = [extent(x, ranked), extent(y, ranked)];
      const [across, up] = [position(x, xRange), position(y, yRange)];
      const samples = ranked.map((trial, rank) => ({ x: across(trial), y: up(trial), value: rank / ranked.length }));
      const placement = { x: x.value, y: y.value, about: [metric, x, y] };
      const style = { color: palette.surface, borderColor: palette.text, borderWidth: 1, opacity: 0.85 };
      return {
        option: plane(axis(palette, x, xRange), axis(palette, y, yRange)),
        layers: [
          bands(palette, samples),
          dots("trials", thinned(ranked, MOST_DOTS), placement, style, { symbolSize: 5, z: 5 }),
        ],
      };
    },
    [ranked, metric, x, y],
  );
  return <Chart label={`${metric.name} over ${x.name} and ${y.name}`} draw={draw} height={360} />;
}

export function Contour({ space, trials, metric }: View) {
  const { x, y, tools } = useAxisChoice(space.parameters);
  const ranked = useMemo(
    () => (x && y ? bestFirst(plottable(trials, metric, x, y), metric) : []),
    [trials, metric, x, y],
  );
  if (!x || !y) return null;
  return (
    <Card title="Contour" span="most" note="Interpolated between the trials" tools={tools}>
      {ranked.length ? (
        <>
          <ContourChart ranked={ranked} metric={metric} x={x} y={y} />
          <Ramp metric={metric} ranked={ranked} />
        </>
      ) : (
        <NoResults />
      )}
    </Card>
  );
}
