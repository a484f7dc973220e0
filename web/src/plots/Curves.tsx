import { useCallback } from "preact/hooks";
import type { Curve } from "../api/types";
import type { Dimension } from "../model/dimension";
import { formatNumber, parseNumber, plural } from "../model/format";
import { stateLabel } from "../model/states";
import { Chart } from "./Chart";
import { axis, type Figure, isOnScale, type Layer, plane } from "./figure";
import type { Palette } from "./palette";

export interface CurveStyle {
  color: string | undefined;
  width: number;
  opacity?: number;
}

interface Props {
  curves: Curve[];
  metric: Dimension;
  /** Like `address`, it must keep its identity between renders. */
  style: (palette: Palette, curve: Curve, position: number) => CurveStyle;
  address?: (curve: Curve) => string;
  /** Whether each point has a tip of its own. */
  detailed?: boolean;
}

function layer(curve: Curve, style: CurveStyle, { metric, address, detailed }: Omit<Props, "curves" | "style">): Layer {
  const values = curve.values.map(parseNumber).map((value) => (isOnScale(value, metric) ? value : null));
  const last = values.reduce((found: number, value, at) => (value === null ? found : at), -1);
  const data = values.map((value, at) => {
    const point = [curve.steps[at] ?? at, value];
    if (at === values.length - 1 && curve.state === "EarlyStopped")
      return { value: point, symbol: "triangle", symbolSize: 8 };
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
        ["step", String(curve.steps[index])],
        [metric.name, formatNumber(values[index] ?? Number.NaN)],
      ],
      address: address?.(curve),
    }),
  };
}

/** A metric against the step, with a line for each trial. A value that is off the scale leaves a gap. */
export function Curves({ curves, metric, style, address, detailed }: Props) {
  const draw = useCallback(
    (palette: Palette): Figure => ({
      option: plane(
        axis(palette, { label: "step", log: false, integer: true }),
        axis(palette, { ...metric, label: metric.name }),
      ),
      layers: curves.map((curve, at) => layer(curve, style(palette, curve, at), { metric, address, detailed })),
    }),
    [curves, metric, style, address, detailed],
  );
  return <Chart label={`${metric.name} by step, for ${plural(curves.length, "trial")}`} draw={draw} />;
}
