import { useCallback, useMemo } from "preact/hooks";
import type { Dimension } from "../model/dimension";
import { type Brush, brushTests } from "../model/filter";
import { plural } from "../model/format";
import { abbreviate } from "../model/names";
import { type Ranked, ranked } from "../model/ranking";
import { Card } from "../ui/Card";
import type { Range } from "./axis";
import { Chart } from "./Chart";
import { type Figure, type Layer, omissions, plottable, thinned } from "./figure";
import { Legend, Ramp } from "./Legend";
import { NoResults } from "./NoResults";
import { type Palette, shade } from "./palette";
import { type Track, trackOf } from "./track";
import type { View } from "./view";

const MOST_LINES = 200;
const AXIS_SPACING = 110;

interface Props extends View {
  brushes: Brush[];
  onBrush: (brushes: Brush[]) => void;
}

function parallelAxis(palette: Palette, track: Track): object {
  const common = track.option(palette);
  return {
    ...common,
    nameLocation: "end",
    nameGap: 16,
    nameTextStyle: { color: palette.text, fontWeight: 500 },
    axisLine: { show: true, lineStyle: { color: palette.muted } },
    axisLabel: { ...common.axisLabel, color: palette.text, textBorderColor: palette.surface, textBorderWidth: 3 },
    splitLine: { show: false },
    areaSelectStyle: { width: 20, color: palette.accent, borderColor: palette.accent, opacity: 0.3 },
    realtime: false,
  };
}

/** A sample of the trials, with as many again from inside the brushes. */
function sample(entries: Ranked[], axes: Dimension[], brushes: Brush[]): Ranked[] {
  const tests = brushTests(brushes, axes);
  const inside = entries.filter(({ trial }) => tests.every((test) => test(trial)));
  const chosen = new Set([entries, inside].flatMap((some) => thinned(some, MOST_LINES)));
  return entries.filter((entry) => chosen.has(entry));
}

/** The best lie on top. */
function lines(palette: Palette, entries: Ranked[], tracks: Track[], metric: Dimension): Layer {
  const data = entries.map(({ trial, rank }) => ({
    value: tracks.map((track) => track.position(trial)),
    lineStyle: {
      color: shade(palette, metric, rank),
      type: !trial.feasible ? [1, 3] : trial.state === "EarlyStopped" ? [6, 4] : ("solid" as const),
    },
  }));
  const look = { lineStyle: { width: 1.25, opacity: 0.75 }, activeOpacity: 0.9, inactiveOpacity: 0.06 };
  return { series: { type: "parallel", name: "trials", data: data.reverse(), silent: true, progressive: 0, ...look } };
}

export function Parallel({ experiment, space, trials, metric, brushes, onBrush }: Props) {
  const shown = useMemo(() => plottable(trials, metric), [trials, metric]);
  const entries = useMemo(() => ranked(shown, metric), [shown, metric]);
  const axes = useMemo(
    () => [
      ...space.parameters,
      ...space.metrics.filter(({ key, direction }) => direction && key !== metric.key),
      metric,
    ],
    [space, metric],
  );
  const tracks = useMemo(() => new Map(axes.map((one) => [one.key, trackOf(one, shown)])), [axes, shown]);
  const draw = useCallback(
    (palette: Palette): Figure => {
      const names = abbreviate(
        axes.map(({ label }) => label),
        18,
      );
      return {
        option: {
          parallel: { left: 50, right: 70, top: 36, bottom: 12 },
          parallelAxis: [...tracks].map(([id, track], dim) => ({
            ...parallelAxis(palette, track),
            id,
            dim,
            name: names[dim],
          })),
        },
        layers: [lines(palette, sample(entries, axes, brushes), [...tracks.values()], metric)],
        selections: [...tracks]
          .map(([id, track]) => ({
            parallelAxisId: id,
            intervals: brushes.filter(([key]) => key === id).map(track.range),
          }))
          .filter(({ intervals }) => intervals.length),
      };
    },
    [entries, axes, tracks, brushes, metric],
  );
  const select = (key: string, ranges: Range[]) =>
    onBrush([
      ...brushes.filter(([other]) => other !== key),
      ...ranges.flatMap((range) => tracks.get(key)?.brushes(range) ?? []),
    ]);
  if (axes.length < 2) return null;
  const notes = [
    "Drag along an axis to filter the table",
    shown.length > MOST_LINES && "The lines are a sample; the filter covers every trial",
    omissions(trials, shown),
  ];
  return (
    <Card
      title="Parallel coordinates"
      note={notes.filter(Boolean).join(". ")}
      tools={shown.length > 0 && <Ramp metric={metric} entries={entries} />}
    >
      {shown.length ? (
        <>
          <div class="scroll" tabIndex={0}>
            <div style={{ minWidth: axes.length * AXIS_SPACING }}>
              <Chart
                label={`${plural(shown.length, "trial")} across all parameters`}
                draw={draw}
                height={250}
                onSelect={select}
              />
            </div>
          </div>
          <Legend
            keys={[
              shown.some(({ state }) => state === "EarlyStopped") && ["line dashed", "Stopped early"],
              shown.some(({ feasible }) => !feasible) && ["line dotted", "Outside the constraints"],
            ]}
          />
        </>
      ) : (
        <NoResults experiment={experiment} trials={trials} />
      )}
    </Card>
  );
}
