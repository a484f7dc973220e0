import { useCallback, useMemo } from "preact/hooks";
import type { Dimension } from "../model/dimension";
import { plural } from "../model/format";
import { fits } from "../model/scale";
import { Card } from "../ui/Card";
import { axis, extent, positionOn, slanted } from "./axis";
import { Chart } from "./Chart";
import { type Figure, omissions, plane, plottable, resultDots } from "./figure";
import { Legend, resultKeys } from "./Legend";
import { NoResults } from "./NoResults";
import type { Palette } from "./palette";
import type { View } from "./view";

function Slice({ parameter, trials, metric, best }: View & { parameter: Dimension }) {
  const draw = useCallback(
    (palette: Palette): Figure => {
      const active = trials.filter((trial) => fits(parameter.value(trial)));
      const placement = { x: positionOn(parameter), y: positionOn(metric), about: [metric, parameter] };
      return {
        option: plane(slanted(axis(palette, parameter, extent(parameter, active))), axis(palette, metric)),
        layers: resultDots(palette, active, placement, best),
      };
    },
    [parameter, trials, metric, best],
  );
  return <Chart label={`${metric.name} against ${parameter.name}`} draw={draw} height={230} />;
}

export function Slices(view: View) {
  const { experiment, trials, metric, space } = view;
  const shown = useMemo(() => plottable(trials, metric), [trials, metric]);
  return (
    <Card
      title="Slices"
      note={omissions(trials, shown) || `${plural(shown.length, "result")}, one parameter at a time`}
    >
      {shown.length ? (
        <>
          <div class="multiples">
            {space.parameters.map((parameter) => (
              <Slice key={parameter.key} {...view} trials={shown} parameter={parameter} />
            ))}
          </div>
          <Legend keys={resultKeys(shown)} />
        </>
      ) : (
        <NoResults experiment={experiment} trials={trials} />
      )}
    </Card>
  );
}
