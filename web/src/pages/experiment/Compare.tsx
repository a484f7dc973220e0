import { type Dimension, display, type Space } from "../../model/dimension";
import { readPicks } from "../../model/filter";
import { digitsToTellApart } from "../../model/format";
import { beats, competes } from "../../model/ranking";
import { isActive, type Trial } from "../../model/trial";
import { SERIES_COLOURS } from "../../plots/palette";
import { TrialCurves } from "../../plots/TrialCurves";
import type { View } from "../../plots/view";
import { experimentLink, listLink, trialLink, useQuery } from "../../state/route";
import { Card } from "../../ui/Card";
import { Empty } from "../../ui/Notice";
import { Badge, PageHead } from "../../ui/PageHead";
import { Table } from "../../ui/Table";
import { Tags } from "./TrialTable";

/** Running trials are compared only with each other. */
const contenders = (trials: Trial[]): Trial[] =>
  trials.some(competes) ? trials.filter(competes) : trials.filter((trial) => isActive(trial) && !trial.invalidated);

function Row({ dimension: given, trials, space }: { dimension: Dimension; trials: Trial[]; space: Space }) {
  const dimension = { ...given, digits: Math.max(given.digits, digitsToTellApart(trials.map(given.value))) };
  const same = new Set(trials.map(dimension.text)).size === 1;
  const rivals = contenders(trials).filter((trial) => dimension.direction && Number.isFinite(dimension.value(trial)));
  const winners = rivals.filter((trial) => !rivals.some((other) => beats(other, trial, dimension, space)));
  return (
    <tr class={same ? "same" : undefined}>
      <th scope="row">{dimension.label}</th>
      {trials.map((trial) => (
        <td key={trial.name} title={dimension.text(trial)}>
          {winners.includes(trial) && !same ? <strong>{display(dimension, trial)}</strong> : display(dimension, trial)}
        </td>
      ))}
    </tr>
  );
}

export function Compare({ experiment, space, trials }: View) {
  const { metadata } = experiment;
  const numbers = readPicks(useQuery().picked);
  const chosen = trials.filter(({ number }) => numbers.includes(number)).slice(0, SERIES_COLOURS);
  const headings = chosen.map((trial) => (
    <a key={trial.name} href={trialLink(trial)}>
      #{trial.number} · {trial.name}
    </a>
  ));
  return (
    <>
      <PageHead
        title="Compare trials"
        trail={[
          ["Experiments", listLink()],
          [metadata.name, experimentLink(metadata)],
          ["Trials", experimentLink(metadata, ["trials"])],
        ]}
      />
      {chosen.length ? (
        <>
          <Card
            title="Side by side"
            note="The best valid result in each objective is bold, and rows that do not differ are grey"
          >
            <Table headings={["Trial", ...headings]}>
              <tr>
                <th scope="row">State</th>
                {chosen.map((trial) => (
                  <td key={trial.name}>
                    <span class="marked">
                      <Badge state={trial.state} />
                      <Tags trial={trial} />
                    </span>
                  </td>
                ))}
              </tr>
              {[...space.metrics, ...space.parameters].map((dimension) => (
                <Row key={dimension.key} dimension={dimension} trials={chosen} space={space} />
              ))}
            </Table>
          </Card>
          <TrialCurves experiment={experiment} space={space} trials={chosen} />
        </>
      ) : (
        <Empty title="No trials are picked">Tick some in the table of trials.</Empty>
      )}
    </>
  );
}
