import { useMemo } from "preact/hooks";
import { experimentPath } from "../../api/paths";
import { COST, type Dimension, REVISION } from "../../model/dimension";
import { stateCounts } from "../../model/experiment";
import { type Brush, brushTests, passing, readBrushes, readPicks, writeBrushes } from "../../model/filter";
import { digitsToTellApart, formatCount, formatNumber, plural } from "../../model/format";
import { readSearch, whyNothingMatches } from "../../model/search";
import { stateLabel } from "../../model/states";
import { Parallel } from "../../plots/Parallel";
import { absenceLabel } from "../../plots/track";
import type { View } from "../../plots/view";
import { experimentLink, navigate, setQuery, useQuery } from "../../state/route";
import { Card } from "../../ui/Card";
import { Download } from "../../ui/Download";
import { Empty } from "../../ui/Notice";
import { Search } from "../../ui/Search";
import { type Choice, Select } from "../../ui/Select";
import { TrialTable } from "./TrialTable";

const setBrushes = (brushes: Brush[]): void => setQuery({ brush: writeBrushes(brushes) });

function describe([key, low, high]: Brush, dimensions: Dimension[]): string {
  const dimension = dimensions.find((candidate) => candidate.key === key);
  if (!dimension) return `${key}: no longer in the space`;
  if (Number.isNaN(low)) return `${dimension.name}: ${absenceLabel(dimension)}`;
  const listed = dimension.categories?.filter((_, at) => at >= low && at <= high).join(", ");
  const digits = digitsToTellApart([low, high]);
  return `${dimension.name}: ${listed ?? `${formatNumber(low, digits)} to ${formatNumber(high, digits)}`}`;
}

export function Trials(view: View) {
  const { experiment, space, trials } = view;
  const { q = "", state = "", brush, picked: pickedText } = useQuery();
  const { metadata, spec, status } = experiment;
  const front = status.paretoTrialList;
  const wanted = state === "Pareto" ? front : undefined;
  const dimensions = useMemo(() => [...space.metrics, ...space.parameters], [space]);
  const brushes = useMemo(() => readBrushes(brush), [brush]);
  const terms = useMemo(() => readSearch(q, dimensions), [q, dimensions]);
  const [costed, revised] = [!!spec.cost, (status.revision ?? 1) > 1];
  const columns = useMemo(
    () => [...dimensions, ...(costed ? [COST] : []), ...(revised ? [REVISION] : [])],
    [dimensions, costed, revised],
  );
  const rows = useMemo(() => {
    const members = new Set(wanted);
    const inState = state
      ? trials.filter((trial) =>
          state === "Invalidated" ? trial.invalidated : trial.state === state || members.has(trial.name),
        )
      : trials;
    return passing(inState, [...terms.map(({ test }) => test), ...brushTests(brushes, dimensions)]);
  }, [trials, dimensions, brushes, terms, state, wanted]);

  const picked = readPicks(pickedText);
  const present = new Set(
    [
      ...stateCounts(experiment).map(([name]) => name),
      front ? "Pareto" : "",
      status.trialsInvalidated ? "Invalidated" : "",
      state,
    ].filter(Boolean),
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
        onClick={() => navigate(experimentLink(metadata, ["compare"]))}
      >
        Compare{picked.length > 0 && ` ${picked.length}`}
      </button>
      <Download class="button" href={experimentPath(metadata, "export")} name={`${metadata.name}.csv`}>
        Download CSV
      </Download>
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
        {brushes.length + picked.length > 0 && (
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
            {picked.length > 0 && (
              <button type="button" class="chip" title="Clear the ticks" onClick={() => setQuery({ picked: "" })}>
                Ticked: {picked.map((number) => `#${number}`).join(", ")} ×
              </button>
            )}
          </div>
        )}
        {rows.length ? (
          <TrialTable trials={rows} dimensions={columns} best={view.best} picked={picked} />
        ) : (
          <Empty title={trials.length ? "No trial matches" : "No trials"}>
            {trials.length > 0 && whyNothingMatches(terms, trials)}
          </Empty>
        )}
      </Card>
    </>
  );
}
