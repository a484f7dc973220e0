import { useCallback, useMemo } from "preact/hooks";
import { formatCount, formatDuration, formatTime, plural } from "../model/format";
import { stateLabel, stateTone } from "../model/states";
import { duration, isActive, type Trial } from "../model/trial";
import { useNow } from "../state/clock";
import { Card } from "../ui/Card";
import { Empty } from "../ui/Notice";
import { Chart } from "./Chart";
import { axis, type Figure, type Layer, plane, trialTip } from "./figure";
import { Legend } from "./Legend";
import type { Palette } from "./palette";
import type { View } from "./view";

const MOST_BARS = 300;
/** The service gives times in whole seconds, so no bar is shorter. */
const RESOLUTION_MILLISECONDS = 1000;

/** [start, end, lane]. Trials that overlap get different lanes, so the lanes show how busy the workers were. */
function packed(trials: Trial[], now: number): number[][] {
  const freeFrom: number[] = [];
  return trials.map(({ start, end: stop = now }) => {
    const end = Math.max(stop, start + RESOLUTION_MILLISECONDS);
    const free = freeFrom.findIndex((time) => time <= start);
    const lane = free < 0 ? freeFrom.length : free;
    freeFrom[lane] = end;
    return [start, end, lane];
  });
}

function bars(palette: Palette, trials: Trial[], data: number[][]): Layer {
  return {
    series: {
      type: "custom",
      name: "trials",
      data,
      encode: { x: [0, 1], y: 2 },
      renderItem: ({ dataIndex }, api) => {
        const [left = 0, middle = 0] = api.coord([api.value(0), api.value(2)]);
        const [right = 0, next = 0] = api.coord([api.value(1), Number(api.value(2)) + 1]);
        const height = Math.min(18, 0.75 * Math.abs(next - middle));
        return {
          type: "rect",
          shape: { x: left, y: middle - height / 2, width: Math.max(2, right - left - 1), height, r: 2 },
          style: { fill: palette[stateTone(trials[dataIndex]?.state ?? "")] },
        };
      },
    },
    tip: (index) => {
      const trial = trials[index ?? -1];
      const tip = trialTip(trial, []);
      return (
        trial &&
        tip && {
          ...tip,
          facts: [
            ["started", formatTime(trial.start)],
            ["duration", formatDuration(duration(trial))],
          ],
        }
      );
    },
  };
}

export function Timeline({ trials }: View) {
  const shown = useMemo(
    () =>
      trials
        .filter(({ state }) => state !== "Created")
        .slice(-MOST_BARS)
        .sort((a, b) => a.start - b.start),
    [trials],
  );
  const now = useNow(shown.some(isActive), 2000);
  const draw = useCallback(
    (palette: Palette): Figure => {
      const data = packed(shown, now);
      const lanes = Math.max(...data.map(([, , lane = 0]) => lane)) + 1;
      const time = {
        ...axis(palette, { label: "", log: false }),
        type: "time",
        minInterval: RESOLUTION_MILLISECONDS,
        axisLabel: { color: palette.muted, fontSize: 11, hideOverlap: true },
      };
      return {
        option: plane(time, { show: false, inverse: true, min: -0.5, max: lanes - 0.5 }),
        layers: [bars(palette, shown, data)],
      };
    },
    [shown, now],
  );
  const states = [...new Set(shown.map(({ state }) => state))].sort();
  return (
    <Card
      title="Timeline"
      span="half"
      note={trials.length > MOST_BARS ? `The newest ${formatCount(MOST_BARS)} trials` : "When each trial ran"}
    >
      {shown.length ? (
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
