import type { Attempt, Observed } from "../../api/types";
import { digitsToTellApart, formatDuration, formatTime, formatValue, NOTHING, parseNumber } from "../../model/format";
import { settle } from "../../model/terminal";
import type { Trial } from "../../model/trial";
import { Architecture } from "../../plots/Architecture";
import { TrialCurves } from "../../plots/TrialCurves";
import type { View } from "../../plots/view";
import { trialLink } from "../../state/route";
import { Card } from "../../ui/Card";
import { type Fact, Facts } from "../../ui/Facts";
import { Empty } from "../../ui/Notice";
import { Badge } from "../../ui/PageHead";
import { Table } from "../../ui/Table";
import { useWholeTrial } from "./Job";

function MetricRow({
  observed: { name, latest, min, max },
  counting,
}: {
  observed: Observed;
  counting?: number | string;
}) {
  const texts = [counting?.toString(), latest, min, max].map((text) => (text === "unavailable" ? undefined : text));
  const digits = digitsToTellApart(texts.map(parseNumber));
  return (
    <tr>
      <th scope="row">{name}</th>
      {texts.map((text, position) => (
        <td key={position} title={text}>
          {formatValue(text, digits)}
        </td>
      ))}
    </tr>
  );
}

function Details({ trial }: { trial: Trial }) {
  const { spec, status } = useWholeTrial(trial).data ?? {};
  const attributes = Object.entries(status?.attributes ?? {}).map(
    ([name, value]): Fact => [name, typeof value === "string" ? value : JSON.stringify(value)],
  );
  return (
    <Card title="Details">
      <Facts facts={[["Seed", spec?.seed], ["Revision", trial.revision], ...attributes]} />
    </Card>
  );
}

function AttemptRow({ trial, attempt }: { trial: Trial; attempt: Attempt }) {
  const { number, outcome, startTime, completionTime, exitCode, message, worker, host, git } = attempt;
  return (
    <tr>
      <td>
        <a href={trialLink(trial, "log", { attempt: number })}>Attempt {number}</a>
      </td>
      <td>
        <Badge state={outcome} />
      </td>
      <td>{startTime ? formatTime(startTime) : NOTHING}</td>
      <td>
        {startTime && completionTime ? formatDuration(Date.parse(completionTime) - Date.parse(startTime)) : NOTHING}
      </td>
      <td>{exitCode ?? NOTHING}</td>
      <td>{[...new Set([worker, host])].filter(Boolean).join(" on ") || NOTHING}</td>
      <td title={git?.commit}>{git ? git.commit.slice(0, 10) + (git.dirty ? ", with changes" : "") : NOTHING}</td>
      <td class="prose">{message ? settle(message) : NOTHING}</td>
    </tr>
  );
}

export function Results({ experiment, space, trial }: Pick<View, "experiment" | "space"> & { trial: Trial }) {
  return (
    <>
      <Card title="Parameters" span="half">
        <Facts facts={[...trial.parameters]} />
      </Card>
      <Card title="Metrics" span="half">
        {trial.metrics.length ? (
          <Table headings={["Name", "Result", "Latest", "Least", "Greatest"]}>
            {trial.metrics.map((observed) => (
              <MetricRow key={observed.name} observed={observed} counting={trial.values.get(observed.name)} />
            ))}
          </Table>
        ) : (
          <Empty title="Nothing has been reported" />
        )}
      </Card>
      <TrialCurves experiment={experiment} space={space} trials={[trial]} />
      {experiment.spec.nasConfig && <Architecture trial={trial} />}
      {trial.attempts.length > 0 && (
        <Card title="Attempts">
          <Table headings={["Log", "Outcome", "Started", "Duration", "Exit code", "Where", "Commit", "Message"]}>
            {trial.attempts.map((attempt) => (
              <AttemptRow key={attempt.number} trial={trial} attempt={attempt} />
            ))}
          </Table>
        </Card>
      )}
      <Details trial={trial} />
    </>
  );
}
