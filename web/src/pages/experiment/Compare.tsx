import { bestFirst, type Dimension, display } from "../../model/dimension";
import { type Trial, trialLink } from "../../model/trial";
import { SERIES_COLOURS } from "../../plots/palette";
import { TrialCurves } from "../../plots/TrialCurves";
import type { View } from "../../plots/view";
import { experimentLink, useQuery } from "../../state/route";
import { Card } from "../../ui/Card";
import { Empty } from "../../ui/Notice";
import { Badge, PageHead } from "../../ui/PageHead";
import { Table } from "../../ui/Table";

function Row({ dimension, trials }: { dimension: Dimension; trials: Trial[] }) {
  const same = new Set(trials.map(dimension.text)).size === 1;
  const [winner] = dimension.direction
    ? bestFirst(
        trials.filter((trial) => Number.isFinite(dimension.value(trial))),
        dimension,
      )
    : [];
  return (
    <tr class={same ? "same" : undefined}>
      <th scope="row">{dimension.label}</th>
      {trials.map((trial) => (
        <td key={trial.name} title={dimension.text(trial)}>
          {trial === winner && !same ? <strong>{display(dimension, trial)}</strong> : display(dimension, trial)}
        </td>
      ))}
    </tr>
  );
}

export function Compare({ experiment: { metadata }, space, trials }: View) {
  const { picked } = useQuery();
  const numbers = picked?.split(",").map(Number) ?? [];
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
          ["Experiments", "#/"],
          [metadata.name, experimentLink(metadata)],
          ["Trials", experimentLink(metadata, ["trials"], { picked })],
        ]}
      />
      {chosen.length ? (
        <>
          <Card
            title="Side by side"
            note="The best value of an objective is bold, and rows that do not differ are grey"
          >
            <Table headings={["Trial", ...headings]}>
              <tr>
                <th scope="row">State</th>
                {chosen.map(({ name, state }) => (
                  <td key={name}>
                    <Badge state={state} />
                  </td>
                ))}
              </tr>
              {[...space.metrics, ...space.parameters].map((dimension) => (
                <Row key={dimension.key} dimension={dimension} trials={chosen} />
              ))}
            </Table>
          </Card>
          <TrialCurves trials={chosen} metrics={space.metrics} />
        </>
      ) : (
        <Empty title="No trials are picked">Tick some in the table of trials.</Empty>
      )}
    </>
  );
}
