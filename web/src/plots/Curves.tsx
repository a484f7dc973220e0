import { useCallback } from "preact/hooks";
import type { Curve } from "../api/types";
import type { Dimension } from "../model/dimension";
import { formatNumber, parseNumber, plural } from "../model/format";
import { fits, place, scaleFor } from "../model/scale";
import { stateLabel, stateTone } from "../model/states";
import { axis, counting } from "./axis";
import { Chart } from "./Chart";
import { type Figure, type Layer, plane } from "./figure";
import type { Key } from "./Legend";
import type { Palette } from "./palette";

export interface CurveStyle {
  color: string | undefined;
  width: number;
  opacity?: number;
}

interface Props {
  curves: Curve[];
  metric: Dimension;
  /** The metric that gives the steps, if one does. */
  stepName: string | undefined;
  /** Like `address`, it must keep its identity between renders. */
  style: (palette: Palette, curve: Curve, position: number) => CurveStyle;
  address?: (curve: Curve) => string;
  /** Whether each point has a tip of its own. */
  detailed?: boolean;
}

const CROSS = "path://M2 0L5 3L8 0L10 2L7 5L10 8L8 10L5 7L2 10L0 8L3 5L0 2Z";

/** The mark at the end of a curve that was cut short. */
const ENDINGS = new Map([
  ["EarlyStopped", { symbol: "triangle", shape: "triangle" }],
  ["Failed", { symbol: CROSS, shape: "cross" }],
  ["MetricsUnavailable", { symbol: CROSS, shape: "cross" }],
  ["Killed", { symbol: "rect", shape: "square" }],
]);

export const endingKeys = (curves: { state: string }[]): Key[] =>
  [...ENDINGS]
    .filter(([state]) => curves.some((curve) => curve.state === state))
    .map(([state, { shape }]) => [`${shape} ${stateTone(state)}`, stateLabel(state)]);

function layer(
  palette: Palette,
  curve: Curve,
  style: CurveStyle,
  { metric, stepName = "step", address, detailed }: Omit<Props, "curves" | "style">,
): Layer {
  const values = curve.values.map(parseNumber).map((value) => (fits(value) ? value : null));
  const last = values.reduce((found: number, value, at) => (value === null ? found : at), -1);
  const ending = ENDINGS.get(curve.state);
  const data = values.map((value, at) => {
    const point = [curve.steps[at] ?? at, value === null ? null : place(metric, value)];
    if (at === last && ending)
      return {
        value: point,
        symbol: ending.symbol,
        symbolSize: 8,
        itemStyle: { color: palette[stateTone(curve.state)] },
      };
    // A point with no neighbour makes no line.
    const alone = (values[at - 1] ?? values[at + 1] ?? null) === null;
    return alone || detailed ? { value: point, symbol: "circle", symbolSize: alone ? 6 : 3 } : point;
  });
  return {
    series: {
      type: "line",
      name: curve.trial,
      data,
      symbol: "none",
      showAllSymbol: true,
      z: 2 + style.width,
      triggerLineEvent: true,
      lineStyle: style,
      itemStyle: { color: style.color },
      emphasis: { lineStyle: { width: 2.5, opacity: 1 } },
    },
    tip: (index = last) => ({
      title: `${curve.trial} · ${stateLabel(curve.state)}`,
      facts: [
        [stepName, String(curve.steps[index])],
        [metric.name, formatNumber(values[index] ?? Number.NaN, metric.digits)],
      ],
      address: address?.(curve),
    }),
  };
}

/** A metric against the step, with a line for each trial. A value that is not finite leaves a gap. */
export function Curves({ curves, metric: given, stepName, style, address, detailed }: Props) {
  const draw = useCallback(
    (palette: Palette): Figure => {
      const values = curves.flatMap((curve) => curve.values.map(parseNumber));
      const metric = { ...given, ...scaleFor(given.log, values), label: given.name };
      const options = { metric, stepName, address, detailed };
      return {
        option: plane(axis(palette, counting(stepName ?? "step")), axis(palette, metric)),
        layers: curves.map((curve, at) => layer(palette, curve, style(palette, curve, at), options)),
      };
    },
    [curves, given, stepName, style, address, detailed],
  );
  return <Chart label={`${given.name} by step, for ${plural(curves.length, "trial")}`} draw={draw} />;
}
