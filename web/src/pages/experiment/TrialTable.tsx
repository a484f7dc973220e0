import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Dimension, display } from "../../model/dimension";
import { sorted } from "../../model/filter";
import { formatDuration, NOTHING } from "../../model/format";
import { abbreviate } from "../../model/names";
import { duration, type Trial } from "../../model/trial";
import { SERIES_COLOURS } from "../../plots/palette";
import { setQuery, trialLink, useQuery } from "../../state/route";
import { Badge } from "../../ui/PageHead";

// Only the rows in view exist. Those around them let the keyboard move on.
const ROW_HEIGHT = 36;
const ROWS_IN_VIEW = 15;
const SPARE_ROWS = 8;
const TICK_WIDTH = 36;
const MOST_CHARACTERS = 36;

interface Column {
  key: string;
  label: string;
  /** The label, if that is too long. */
  heading?: string;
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

const widthOf = (characters: number): number => 32 + 7.8 * characters;

const tagsOf = (trial: Trial, best?: string): string[] =>
  [
    trial.name === best && "best",
    trial.invalidated && "invalid",
    !trial.feasible && "infeasible",
    trial.imported && "imported",
    trial.confirms && "repeat",
  ].filter((tag): tag is string => !!tag);

export function Tags({ trial, best }: { trial: Trial; best?: string }) {
  return (
    <>
      {tagsOf(trial, best).map((tag) => (
        <span key={tag} class="tag">
          {tag}
        </span>
      ))}
    </>
  );
}

/** In characters, with each tag's frame. */
const lengthWithTags = (trial: Trial, best?: string): number =>
  tagsOf(trial, best).reduce((sum, tag) => sum + tag.length + 2, trial.name.length);

function dimensionColumn(dimension: Dimension, heading = ""): Column {
  const { key, label, categories, integer, digits } = dimension;
  const names = categories && abbreviate(categories, MOST_CHARACTERS);
  const longest = names?.reduce((most, name) => Math.max(most, name.length), 0) ?? (integer ? 7 : digits + 6);
  return {
    key,
    label,
    heading,
    width: Math.max(widthOf(longest), 40 + 6.5 * heading.length),
    numeric: !categories,
    descending: dimension.direction === "maximize",
    order: dimension.value,
    cell: (trial) => names?.[dimension.value(trial)] ?? display(dimension, trial),
    title: dimension.text,
  };
}

function columnsOf(dimensions: Dimension[], best: string | undefined, nameLength: number): Column[] {
  const headings = abbreviate(
    dimensions.map(({ label }) => label),
    MOST_CHARACTERS,
  );
  const name = (trial: Trial) => (
    <span class="marked">
      <a href={trialLink(trial)}>{trial.name}</a>
      <Tags trial={trial} best={best} />
    </span>
  );
  return [
    NUMBER,
    {
      key: "name",
      label: "Trial",
      width: widthOf(nameLength),
      order: (trial) => trial.name,
      cell: name,
      title: (trial) => trial.name,
    },
    {
      key: "state",
      label: "State",
      width: 136,
      order: ({ state }) => state,
      cell: ({ state }) => <Badge state={state} />,
      title: ({ message }) => message,
    },
    ...dimensions.map((dimension, at) => dimensionColumn(dimension, headings[at])),
    {
      key: "duration",
      label: "Duration",
      width: 100,
      numeric: true,
      order: duration,
      cell: (trial) => (Number.isNaN(duration(trial)) ? NOTHING : formatDuration(duration(trial))),
    },
  ];
}

function Heading({ column, descending }: { column: Column; descending: boolean | undefined }) {
  const next = descending === undefined ? column.descending : !descending;
  const order = descending === undefined ? undefined : descending ? "descending" : "ascending";
  return (
    <th scope="col" class={column.numeric ? "numeric" : undefined} style={{ width: column.width }} aria-sort={order}>
      <button type="button" title={column.label} onClick={() => setQuery({ sort: (next ? "-" : "") + column.key })}>
        {column.heading ?? column.label}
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
  const { sort = "-number", q, state, brush } = useQuery();
  const box = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  const nameLength = useMemo(
    () => trials.reduce((most, trial) => Math.max(most, lengthWithTags(trial, best)), 0),
    [trials, best],
  );
  const columns = useMemo(() => columnsOf(dimensions, best, nameLength), [dimensions, best, nameLength]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: other rows are read from their top
  useLayoutEffect(() => box.current?.scrollTo({ top: 0 }), [sort, q, state, brush]);
  const descending = sort.startsWith("-");
  const sortedBy = columns.find(({ key }) => key === sort.replace(/^-/, "")) ?? NUMBER;
  const rows = useMemo(() => sorted(trials, sortedBy.order, descending), [trials, sortedBy, descending]);
  const first = Math.max(0, Math.min(topRow, rows.length - ROWS_IN_VIEW) - SPARE_ROWS);
  const shown = rows.slice(first, first + ROWS_IN_VIEW + 2 * SPARE_ROWS);
  return (
    <div
      ref={box}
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
