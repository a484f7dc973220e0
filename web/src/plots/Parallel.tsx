import { useCallback, useMemo } from "preact/hooks";
import { bestFirst, type Dimension } from "../model/dimension";
import { type Brush, brushTests, passing } from "../model/filter";
import { plural, shorten } from "../model/format";
import type { Trial } from "../model/trial";
import { Card } from "../ui/Card";
import { Chart } from "./Chart";
import { axis, extent, type Figure, fits, type Layer, plottable, thinned } from "./figure";
import { Ramp } from "./Legend";
import { NoResults } from "./NoResults";
import { band, type Palette } from "./palette";
import type { View } from "./view";

const MOST_LINES = 200;
const AXIS_SPACING = 110;

interface Props extends View {
  brushes: Brush[];
  onBrush: (brushes: Brush[]) => void;
}

function parallelAxis(palette: Palette, dimension: Dimension, dim: number, trials: Trial[]): object {
  const common: { axisLabel?: object } = axis(palette, dimension, extent(dimension, trials));
  return {
    ...common,
    dim,
    id: dimension.key,
    name: shorten(dimension.label, 18),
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

/** A sample of the trials, with as many again from inside the brushes. The best lie on top. */
function lines(palette: Palette, ranked: Trial[], axes: Dimension[], brushes: Brush[]): Layer {
  const chosen = new Set(
    [ranked, passing(ranked, brushTests(brushes, axes))].flatMap((some) => thinned(some, MOST_LINES)),
  );
  const data = ranked.flatMap((trial, rank) => {
    if (!chosen.has(trial)) return [];
    const value = axes.map((one) => (fits(one.value(trial), one.log) ? one.value(trial) : null)) as number[];
    return [{ value, lineStyle: { color: palette.ramp[band(palette, rank / ranked.length)] } }];
  });
  const look = { lineStyle: { width: 1.25, opacity: 0.75 }, activeOpacity: 0.9, inactiveOpacity: 0.06 };
  return { series: { type: "parallel", name: "trials", data: data.reverse(), silent: true, progressive: 0, ...look } };
}

export function Parallel({ space, trials, metric, brushes, onBrush }: Props) {
  const ranked = useMemo(() => bestFirst(plottable(trials, metric), metric), [trials, metric]);
  const axes = useMemo(
    () => [
      ...space.parameters,
      ...space.metrics.filter(({ key, direction }) => direction && key !== metric.key),
      metric,
    ],
    [space, metric],
  );
  const draw = useCallback(
    (palette: Palette): Figure => ({
      option: {
        parallel: { left: 40, right: 70, top: 36, bottom: 12 },
        parallelAxis: axes.map((dimension, position) => parallelAxis(palette, dimension, position, ranked)),
      },
      layers: [lines(palette, ranked, axes, brushes)],
      selections: [...new Set(brushes.map(([key]) => key))].map((parallelAxisId) => ({
        parallelAxisId,
        intervals: brushes.filter(([key]) => key === parallelAxisId).map(([, ...range]) => range),
      })),
    }),
    [ranked, axes, brushes],
  );
  const select = (key: string, ranges: [number, number][]) =>
    onBrush([...brushes.filter(([other]) => other !== key), ...ranges.map((range): Brush => [key, ...range])]);
  if (axes.length < 2) return null;
  const note = `Drag along an axis to filter the table${ranked.length > MOST_LINES ? ". The lines are a sample; the filter covers every trial" : ""}`;
  return (
    <Card
      title="Parallel coordinates"
      note={note}
      tools={ranked.length > 0 && <Ramp metric={metric} ranked={ranked} />}
    >
      {ranked.length ? (
        <div class="scroll" tabIndex={0}>
          <div style={{ minWidth: axes.length * AXIS_SPACING }}>
            <Chart
              label={`${plural(ranked.length, "trial")} across all parameters`}
              draw={draw}
              height={250}
              onSelect={select}
            />
          </div>
        </div>
      ) : (
        <NoResults />
      )}
    </Card>
  );
}
