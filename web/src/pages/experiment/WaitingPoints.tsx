import { useFetch } from "../../api/fetching";
import { experimentPath } from "../../api/paths";
import type { Assignment, Experiment, Status } from "../../api/types";
import { write } from "../../api/write";
import { capitalised, formatCount } from "../../model/format";
import { useMayWrite } from "../../state/session";
import { ActionButton } from "../../ui/ActionButton";
import { Card } from "../../ui/Card";
import { Loading } from "../../ui/Notice";

const MOST_ROWS = 100;

interface Queue {
  items: { id: number; parameterAssignments: Assignment[]; message: string }[];
}

/** Points that were queued, and are no trials yet. */
export function WaitingPoints({ experiment: { metadata, status } }: { experiment: Experiment }) {
  const count = status.pointsQueued ?? 0;
  const url = count ? `${experimentPath(metadata, "queue")}?limit=${MOST_ROWS}` : undefined;
  const { data, error } = useFetch<Queue>(url, metadata.resourceVersion);
  const mayWrite = useMayWrite();
  if (!count) return null;
  const remove = (id: number) => async () =>
    (await write<Status>("DELETE", experimentPath(metadata, "queue", String(id)))).message;
  return (
    <Card title="Waiting points" note={count > MOST_ROWS && `The first ${MOST_ROWS} of ${formatCount(count)}`}>
      {data ? (
        <ul class="offers scroll short" tabIndex={0}>
          {data.items.map(({ id, parameterAssignments, message }, position) => (
            <li key={id}>
              <p>{parameterAssignments.map(({ name, value }) => `${name}=${value}`).join(", ")}</p>
              <span class="note">{capitalised(message)}</span>
              {mayWrite && (
                <ActionButton class="link" label={`Remove waiting point ${position + 1}`} act={remove(id)}>
                  Remove
                </ActionButton>
              )}
            </li>
          ))}
        </ul>
      ) : (
        <Loading error={error} />
      )}
    </Card>
  );
}
