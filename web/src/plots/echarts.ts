// The parts of ECharts that are bundled.
import { CustomChart, LineChart, ParallelChart, ScatterChart } from "echarts/charts";
import { GridSimpleComponent, ParallelComponent, TooltipComponent } from "echarts/components";
import { use } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";

use([
  CanvasRenderer,
  CustomChart,
  LineChart,
  ParallelChart,
  ScatterChart,
  GridSimpleComponent,
  ParallelComponent,
  TooltipComponent,
]);

export { type EChartsType, init } from "echarts/core";
