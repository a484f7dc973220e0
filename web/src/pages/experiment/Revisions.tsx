import { useFetch } from "../../api/fetching";
import { experimentPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { write } from "../../api/write";
import { formatTime, plural } from "../../model/format";
import type { View } from "../../plots/view";
import { experimentLink } from "../../state/route";
import { useMayWrite } from "../../state/session";
import { ActionButton } from "../../ui/ActionButton";
import { Card } from "../../ui/Card";
import { Table } from "../../ui/Table";
import { InvalidateButton } from "./Invalidate";

export function Revisions({ experiment: { metadata, status }, trials }: View) {
  // A brief experiment lacks them.
  const url = (status.revision ?? 1) > 1 ? experimentPath(metadata) : undefined;
  const later = useFetch<Experiment>(url, status.revision).data?.status.revisions;
  const mayWrite = useMayWrite();
  if (!later) return null;

  async function invalidate(body: object, outcome: string, cancel?: AbortSignal) {
    const reply = await write<{ trials: number }>("POST", experimentPath(metadata, "invalidate"), body, cancel);
    return `${plural(reply.trials, "trial")} ${outcome}.`;
  }

  function action(revision: number) {
    const own = trials.filter((trial) => trial.revision === revision);
    if (!own.length) return null;
    if (own.every(({ invalidated }) => invalidated))
      return (
        <ActionButton act={() => invalidate({ revision, undo: true }, "made valid")}>Count them again</ActionButton>
      );
    return (
      <InvalidateButton
        label="Invalidate them"
        title={`Invalidate revision ${revision}?`}
        submit={(reason, cancel) => invalidate({ revision, reason }, "invalidated", cancel)}
      >
        Its trials stay listed and spent, but leave the optimum and the search. You can undo this.
      </InvalidateButton>
    );
  }

  const first = { revision: 1, time: metadata.creationTimestamp, changes: ["As it was created"] };
  return (
    <Card title="Revisions">
      <Table headings={["Revision", "Since", "Changes", "Trials"]}>
        {[first, ...later].reverse().map(({ revision, time, changes }) => (
          <tr key={revision}>
            <th scope="row">{revision}</th>
            <td>{formatTime(time)}</td>
            <td class="prose">{changes.join("\n")}</td>
            <td>
              <div class="row">
                <a href={experimentLink(metadata, ["trials"], { q: `revision=${revision}`, brush: "", state: "" })}>
                  {plural(trials.filter((trial) => trial.revision === revision).length, "trial")}
                </a>
                {mayWrite && action(revision)}
              </div>
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
