import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Dimension, display, sign } from "../../model/dimension";
import { sorted } from "../../model/filter";
import { formatDuration, NOTHING } from "../../model/format";
import { duration, type Trial, trialLink } from "../../model/trial";
import { SERIES_COLOURS } from "../../plots/palette";
import { setQuery, useQuery } from "../../state/route";
import { Badge } from "../../ui/PageHead";

// Only the rows in view exist. Those around them let the keyboard move on.
const ROW_HEIGHT = 36;
const ROWS_IN_VIEW = 15;
const SPARE_ROWS = 8;
const TICK_WIDTH = 36;

interface Column {
  key: string;
  label: string;
  width: number;
  numeric?: boolean;
  /** Whether a first click puts the greatest on top. */
  descending?: boolean;
  order: (trial: Trial) => number | string;
  cell: (trial: Trial) => ComponentChildren;
  title?: (trial: Trial) => string | undefined;
}

const NUMBER: Column = {
  key: "number",
  label: "#",
  width: 68,
  numeric: true,
  order: ({ number }) => number,
  cell: ({ number }) => number,
};

function columnsOf(dimensions: Dimension[], best: string | undefined): Column[] {
  const name = (trial: Trial) => (
    <span class="marked">
      <a href={trialLink(trial)}>{trial.name}</a>
      {trial.name === best && <span class="tag">best</span>}
      {!trial.feasible && <span class="tag">infeasible</span>}
    </span>
  );
  return [
    NUMBER,
    { key: "name", label: "Trial", width: 200, order: (trial) => trial.name, cell: name, title: (trial) => trial.name },
    {
      key: "state",
      label: "State",
      width: 136,
      order: ({ state }) => state,
      cell: ({ state }) => <Badge state={state} />,
      title: ({ message }) => message,
    },
    ...dimensions.map((dimension) => ({
      key: dimension.key,
      label: dimension.label,
      width: Math.min(220, Math.max(dimension.integer ? 84 : 112, 40 + 6.5 * dimension.label.length)),
      numeric: !dimension.categories,
      descending: sign(dimension) < 0,
      order: dimension.value,
      cell: (trial: Trial) => display(dimension, trial),
      title: dimension.text,
    })),
    {
      key: "duration",
      label: "Duration",
      width: 100,
      numeric: true,
      order: duration,
      cell: (trial) => (trial.state === "Created" ? NOTHING : formatDuration(duration(trial))),
    },
  ];
}

function Heading({ column, descending }: { column: Column; descending: boolean | undefined }) {
  const next = descending === undefined ? column.descending : !descending;
  const order = descending === undefined ? undefined : descending ? "descending" : "ascending";
  return (
    <th scope="col" class={column.numeric ? "numeric" : undefined} style={{ width: column.width }} aria-sort={order}>
      <button type="button" title={column.label} onClick={() => setQuery({ sort: (next ? "-" : "") + column.key })}>
        {column.label}
      </button>
    </th>
  );
}

function Tick({ number, picked }: { number: number; picked: number[] }) {
  const checked = picked.includes(number);
  const toggled = checked ? picked.filter((other) => other !== number) : [...picked, number];
  return (
    <input
      type="checkbox"
      aria-label={`Pick trial ${number}`}
      checked={checked}
      disabled={!checked && picked.length >= SERIES_COLOURS}
      onChange={() => setQuery({ picked: toggled.join() })}
    />
  );
}

interface Props {
  trials: Trial[];
  dimensions: Dimension[];
  best: string | undefined;
  /** Numbers of the trials to compare. */
  picked: number[];
}

export function TrialTable({ trials, dimensions, best, picked }: Props) {
  const { sort = "-number" } = useQuery();
  const [topRow, setTopRow] = useState(0);
  const columns = useMemo(() => columnsOf(dimensions, best), [dimensions, best]);
  const descending = sort.startsWith("-");
  const sortedBy = columns.find(({ key }) => key === sort.replace(/^-/, "")) ?? NUMBER;
  const rows = useMemo(() => sorted(trials, sortedBy.order, descending), [trials, sortedBy, descending]);
  const first = Math.max(0, Math.min(topRow, rows.length - ROWS_IN_VIEW) - SPARE_ROWS);
  const shown = rows.slice(first, first + ROWS_IN_VIEW + 2 * SPARE_ROWS);
  return (
    <div
      class="scroll virtual"
      tabIndex={0}
      style={{ maxHeight: (ROWS_IN_VIEW + 1) * ROW_HEIGHT, "--row": `${ROW_HEIGHT}px` }}
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
    >
      <table
        aria-rowcount={rows.length + 1}
        style={{ minWidth: columns.reduce((sum, { width }) => sum + width, TICK_WIDTH) }}
      >
        <thead>
          <tr aria-rowindex={1}>
            <th scope="col" style={{ width: TICK_WIDTH }}>
              <span class="unseen">Pick</span>
            </th>
            {columns.map((column) => (
              <Heading key={column.key} column={column} descending={column === sortedBy ? descending : undefined} />
            ))}
          </tr>
        </thead>
        <tbody style={{ "--above": first, "--below": rows.length - first - shown.length }}>
          {shown.map((trial, position) => (
            <tr key={trial.name} aria-rowindex={first + position + 2}>
              <td>
                <Tick number={trial.number} picked={picked} />
              </td>
              {columns.map(({ key, numeric, cell, title }) => (
                <td key={key} class={numeric ? "numeric" : undefined} title={title?.(trial)}>
                  {cell(trial)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
