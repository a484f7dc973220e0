import type { Attempt } from "../../api/types";
import { reported, type Space } from "../../model/dimension";
import { formatDuration, formatTime, formatValue, NOTHING } from "../../model/format";
import { settle } from "../../model/terminal";
import { type Trial, trialLink } from "../../model/trial";
import { Architecture } from "../../plots/Architecture";
import { TrialCurves } from "../../plots/TrialCurves";
import { Card } from "../../ui/Card";
import { Facts } from "../../ui/Facts";
import { Empty } from "../../ui/Notice";
import { Badge } from "../../ui/PageHead";
import { Table } from "../../ui/Table";

function AttemptRow({ trial, attempt }: { trial: Trial; attempt: Attempt }) {
  const { number, outcome, startTime, completionTime, exitCode, message } = attempt;
  return (
    <tr>
      <td>
        <a href={`${trialLink(trial, "log")}?attempt=${number}`}>Attempt {number}</a>
      </td>
      <td>
        <Badge state={outcome} />
      </td>
      <td>{startTime ? formatTime(startTime) : NOTHING}</td>
      <td>
        {startTime && completionTime ? formatDuration(Date.parse(completionTime) - Date.parse(startTime)) : NOTHING}
      </td>
      <td>{exitCode ?? NOTHING}</td>
      <td class="prose">{message ? settle(message) : NOTHING}</td>
    </tr>
  );
}

/** `designed` says that the trial's point is a network. */
export function Results({ trial, space, designed }: { trial: Trial; space: Space; designed: boolean }) {
  return (
    <>
      <Card title="Parameters" span="half">
        <Facts facts={[...trial.parameters]} />
      </Card>
      <Card title="Metrics" span="half">
        {trial.metrics.length ? (
          <Table headings={["Name", "Latest", "Least", "Greatest"]}>
            {trial.metrics.map(({ name, latest, min, max }) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {[latest, min, max].map((text, position) => (
                  <td key={position} title={text}>
                    {formatValue(reported(text))}
                  </td>
                ))}
              </tr>
            ))}
          </Table>
        ) : (
          <Empty title="Nothing has been reported" />
        )}
      </Card>
      <TrialCurves trials={[trial]} metrics={space.metrics} />
      {designed && <Architecture trial={trial} />}
      {trial.attempts.length > 0 && (
        <Card title="Attempts">
          <Table headings={["Log", "Outcome", "Started", "Duration", "Exit code", "Message"]}>
            {trial.attempts.map((attempt) => (
              <AttemptRow key={attempt.number} trial={trial} attempt={attempt} />
            ))}
          </Table>
        </Card>
      )}
    </>
  );
}
