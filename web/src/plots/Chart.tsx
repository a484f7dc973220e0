import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { shorten } from "../model/names";
import { navigate } from "../state/route";
import { useStore } from "../state/store";
import { theme } from "../state/theme";
import { Facts } from "../ui/Facts";
import { type EChartsType, init } from "./echarts";
import type { AxisSelection, Figure, Tip } from "./figure";
import { type Palette, readPalette } from "./palette";

const NEAR_PIXELS = 2500;
const OUT_OF_VIEW_MILLISECONDS = 400;

interface Mark {
  seriesIndex?: number;
  dataIndex?: number;
}

const tipAt = (figure: Figure, mark: Mark): Tip | undefined =>
  figure.layers[mark.seriesIndex ?? -1]?.tip?.(mark.dataIndex);

/** An element, because ECharts would read a string as HTML. */
function tipElement(tip: Tip | undefined): HTMLElement | "" {
  if (!tip) return "";
  const element = document.createElement("div");
  render(
    <>
      <strong>{tip.title}</strong>
      <Facts facts={tip.facts.map(([name, value]) => [shorten(name, 40), shorten(value, 40)])} />
    </>,
    element,
  );
  return element;
}

function restore(chart: EChartsType, selections: AxisSelection[], palette: Palette): void {
  for (const selection of selections) chart.dispatchAction({ type: "axisAreaSelect", ...selection }, { silent: true });
  // ECharts shows these only at the next drawing, and then in an opaque grey, whatever the axis's style says.
  chart.setOption({});
  for (const shape of chart.getZr().storage.getDisplayList(true))
    if (shape.name === "main") shape.setStyle({ fill: palette.accent, stroke: palette.accent, opacity: 0.3 });
}

function paint(chart: EChartsType, figure: Figure, palette: Palette): void {
  chart.setOption(
    {
      ...figure.option,
      animation: false,
      textStyle: { fontFamily: palette.font },
      series: figure.layers.map(({ series }) => series),
      tooltip: {
        className: "tip",
        confine: true,
        transitionDuration: 0,
        backgroundColor: palette.surface,
        borderColor: palette.line,
        formatter: (mark: Mark) => tipElement(tipAt(figure, mark)),
      },
    },
    { notMerge: true },
  );
  chart.off("click").on("click", (mark) => {
    const address = tipAt(figure, mark)?.address;
    if (address) navigate(address);
  });
  if (figure.selections?.length) restore(chart, figure.selections, palette);
}

interface Props {
  /** Says what the picture shows. */
  label: string;
  /** A new function means a new drawing, once the chart is in view. */
  draw: (palette: Palette) => Figure;
  height?: number;
  onSelect?: (axis: string, ranges: [number, number][]) => void;
}

export function Chart({ label, draw, height = 280, onSelect }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const [chart, setChart] = useState<EChartsType>();
  const [inView, setInView] = useState(false);
  const [dragging, setDragging] = useState(false);
  const currentTheme = useStore(theme);

  useEffect(() => {
    if (!element.current) return;
    const instance = init(element.current);
    // Tests read from here what was drawn.
    Object.assign(element.current, { chart: instance });
    const sizes = new ResizeObserver(([entry]) => {
      if (Math.round(entry?.contentRect.width ?? 0) !== instance.getWidth()) instance.resize();
    });
    const views = new IntersectionObserver((entries) => setInView(entries.at(-1)?.isIntersecting ?? false), {
      rootMargin: "100px",
    });
    const release = () => setDragging(false);
    sizes.observe(element.current);
    views.observe(element.current);
    for (const event of ["pointerup", "pointercancel"]) addEventListener(event, release);
    setChart(instance);
    return () => {
      for (const event of ["pointerup", "pointercancel"]) removeEventListener(event, release);
      sizes.disconnect();
      views.disconnect();
      instance.dispose();
    };
  }, []);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the palette follows the theme
  useEffect(() => {
    if (!chart || dragging) return;
    // A chart a little out of view is drawn once, to be there for scrolling and printing.
    if (!inView && (chart.getOption() || chart.getDom().offsetTop > NEAR_PIXELS)) return;
    // Each chart is drawn in a task of its own, so that input is handled in between.
    const timer = setTimeout(
      () => {
        const palette = readPalette();
        if (!chart.isDisposed()) paint(chart, draw(palette), palette);
      },
      inView ? 0 : OUT_OF_VIEW_MILLISECONDS,
    );
    return () => clearTimeout(timer);
  }, [chart, draw, inView, dragging, currentTheme]);

  useEffect(() => {
    chart?.off("axisareaselected").on("axisareaselected", (event) => {
      const { parallelAxisId, intervals } = event as AxisSelection;
      onSelect?.(parallelAxisId, intervals);
    });
  }, [chart, onSelect]);

  return (
    <div
      ref={element}
      class="chart"
      style={{ height }}
      role="img"
      aria-label={label}
      onPointerDown={() => setDragging(true)}
    />
  );
}
