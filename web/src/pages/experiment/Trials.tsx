import { useMemo } from "preact/hooks";
import { experimentPath } from "../../api/paths";
import type { Dimension } from "../../model/dimension";
import { stateCounts } from "../../model/experiment";
import { type Brush, brushTests, passing, readBrushes, searchTests, writeBrushes } from "../../model/filter";
import { formatCount, formatNumber, plural } from "../../model/format";
import { stateLabel } from "../../model/states";
import { Parallel } from "../../plots/Parallel";
import type { View } from "../../plots/view";
import { experimentLink, navigate, setQuery, useQuery } from "../../state/route";
import { Card } from "../../ui/Card";
import { Empty } from "../../ui/Notice";
import { Search } from "../../ui/Search";
import { type Choice, Select } from "../../ui/Select";
import { TrialTable } from "./TrialTable";

const setBrushes = (brushes: Brush[]): void => setQuery({ brush: writeBrushes(brushes) });

function describe([key, low, high]: Brush, dimensions: Dimension[]): string {
  const { name = key, categories } = dimensions.find((dimension) => dimension.key === key) ?? {};
  const range = categories?.filter((_, at) => at >= low && at <= high).join(", ");
  return `${name}: ${range ?? `${formatNumber(low, 3)} to ${formatNumber(high, 3)}`}`;
}

export function Trials(view: View) {
  const { experiment, space, trials } = view;
  const { q = "", state = "", brush, picked: pickedText } = useQuery();
  const front = experiment.status.paretoTrialList;
  const wanted = state === "Pareto" ? front : undefined;
  const dimensions = useMemo(() => [...space.metrics, ...space.parameters], [space]);
  const brushes = useMemo(() => readBrushes(brush), [brush]);
  const rows = useMemo(() => {
    const members = new Set(wanted);
    const inState = state ? trials.filter((trial) => trial.state === state || members.has(trial.name)) : trials;
    return passing(inState, [...searchTests(q, dimensions), ...brushTests(brushes, dimensions)]);
  }, [trials, dimensions, brushes, q, state, wanted]);

  const picked = pickedText?.split(",").map(Number) ?? [];
  const present = new Set(
    [...stateCounts(experiment).map(([name]) => name), front ? "Pareto" : "", state].filter(Boolean),
  );
  const states: Choice[] = [["", "All"], ...[...present].map((name): Choice => [name, stateLabel(name)])];
  const tools = (
    <>
      <Search label="Filter trials" hint={`Filter, such as ${space.objective.name}<0.5`} />
      <Select label="State" value={state} choices={states} onChange={(value) => setQuery({ state: value })} />
      <button
        type="button"
        disabled={picked.length < 2}
        title="Tick two or more trials"
        onClick={() => navigate(experimentLink(experiment.metadata, ["compare"], { picked: pickedText }))}
      >
        Compare{picked.length > 0 && ` ${picked.length}`}
      </button>
      <a
        class="button"
        href={experimentPath(experiment.metadata, "export")}
        download={`${experiment.metadata.name}.csv`}
      >
        Download CSV
      </a>
    </>
  );
  return (
    <>
      <Parallel {...view} brushes={brushes} onBrush={setBrushes} />
      <Card
        title="Trials"
        note={(rows === trials ? "" : `${formatCount(rows.length)} of `) + plural(trials.length, "trial")}
        tools={tools}
      >
        {brushes.length > 0 && (
          <div class="row">
            {brushes.map((one) => (
              <button
                key={one.join()}
                type="button"
                class="chip"
                title="Remove this filter"
                onClick={() => setBrushes(brushes.filter((other) => other !== one))}
              >
                {describe(one, dimensions)} ×
              </button>
            ))}
          </div>
        )}
        {rows.length ? (
          <TrialTable trials={rows} dimensions={dimensions} best={view.best} picked={picked} />
        ) : (
          <Empty title={trials.length ? "No trial matches" : "No trials yet"} />
        )}
      </Card>
    </>
  );
}
