import { useCallback, useMemo } from "preact/hooks";
import { formatCount, formatDuration, formatTime, plural } from "../model/format";
import { lanesOf, RESOLUTION_MILLISECONDS } from "../model/lanes";
import { stateLabel, stateTone } from "../model/states";
import { isActive, type Trial } from "../model/trial";
import { useNow } from "../state/clock";
import { trialLink } from "../state/route";
import { Card } from "../ui/Card";
import { Empty } from "../ui/Notice";
import { axis, counting } from "./axis";
import { Chart } from "./Chart";
import { type Figure, type Layer, plane } from "./figure";
import { Legend } from "./Legend";
import type { Palette } from "./palette";
import type { View } from "./view";

const MOST_TRIALS = 300;

interface Bar {
  trial: Trial;
  state: string;
  start: number;
  end: number;
  length: number;
}

/** One for each attempt, since a trial holds no worker between them. One from before attempts were kept has none. */
function barsOf(trial: Trial, now: number): Bar[] {
  const bar = (state: string, start: number, end = now) => ({
    trial,
    state,
    start,
    end: Math.max(start, end),
    length: end - start,
  });
  if (!trial.attempts.length) return [bar(trial.state, trial.start, trial.end)];
  return trial.attempts.flatMap(({ outcome, startTime, completionTime }, at) => {
    const state = at === trial.attempts.length - 1 && trial.state !== "Created" ? trial.state : outcome;
    return startTime
      ? [bar(state, Date.parse(startTime), completionTime ? Date.parse(completionTime) : trial.end)]
      : [];
  });
}

function layer(palette: Palette, lanes: Bar[][]): Layer {
  const bars = lanes.flat();
  return {
    series: {
      type: "custom",
      name: "trials",
      data: lanes.flatMap((lane, at) => lane.map(({ start, end }) => [start, end, at])),
      encode: { x: [0, 1], y: 2 },
      renderItem: ({ dataIndex }, api) => {
        const [left = 0, middle = 0] = api.coord([api.value(0), api.value(2)]);
        const [right = 0, next = 0] = api.coord([api.value(1), Number(api.value(2)) + 1]);
        const height = Math.min(18, 0.75 * Math.abs(next - middle));
        return {
          type: "rect",
          shape: { x: left, y: middle - height / 2, width: Math.max(2, right - left - 1), height, r: 2 },
          style: { fill: palette[stateTone(bars[dataIndex]?.state ?? "")] },
        };
      },
    },
    tip: (index) => {
      const bar = bars[index ?? -1];
      return (
        bar && {
          title: `#${bar.trial.number} · ${stateLabel(bar.state)}`,
          facts: [
            ["started", formatTime(bar.start)],
            ["duration", formatDuration(bar.length)],
          ],
          address: trialLink(bar.trial),
        }
      );
    },
  };
}

export function Timeline({ trials }: View) {
  const shown = useMemo(
    () => trials.filter((one) => one.attempts.length || (one.state !== "Created" && !one.imported)).slice(-MOST_TRIALS),
    [trials],
  );
  const now = useNow(shown.some(isActive), 2000);
  const bars = useMemo(() => shown.flatMap((trial) => barsOf(trial, now)), [shown, now]);
  const draw = useCallback(
    (palette: Palette): Figure => {
      const lanes = lanesOf(bars);
      const time = {
        ...axis(palette, counting("")),
        type: "time",
        minInterval: RESOLUTION_MILLISECONDS,
        axisLabel: { color: palette.muted, fontSize: 11, hideOverlap: true },
      };
      return {
        option: plane(time, { show: false, inverse: true, min: -0.5, max: lanes.length - 0.5 }),
        layers: [layer(palette, lanes)],
      };
    },
    [bars],
  );
  const states = [...new Set(bars.map(({ state }) => state))].sort();
  return (
    <Card
      title="Timeline"
      span="half"
      note={trials.length > MOST_TRIALS ? `The newest ${formatCount(MOST_TRIALS)} trials` : "When each trial ran"}
    >
      {bars.length ? (
        <>
          <Chart label={`When ${plural(shown.length, "trial")} ran`} draw={draw} />
          <Legend keys={states.map((state) => [`bar ${stateTone(state)}`, stateLabel(state)])} />
        </>
      ) : (
        <Empty title="No trial has started" />
      )}
    </Card>
  );
}
