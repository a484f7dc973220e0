import { useFetch } from "../../api/fetching";
import { experimentPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { write } from "../../api/write";
import { evidence, outlook } from "../../model/experiment";
import { capitalised } from "../../model/format";
import { useMayEdit } from "../../state/session";
import { ActionButton } from "../../ui/ActionButton";
import { Card } from "../../ui/Card";

interface Piece {
  type: string;
  parameter: string | null;
  message: string;
  action?: { label: string; patch: object[] };
}

export function Advice({ experiment }: { experiment: Experiment }) {
  const path = experimentPath(experiment.metadata);
  const { data } = useFetch<{ advice: Piece[] }>(`${path}/advice`, evidence(experiment));
  const mayEdit = useMayEdit(experiment);
  if (!data?.advice.length) return null;
  const follow = (patch: object[]) => async () => `Saved. ${outlook(await write("PATCH", path, patch))}`;
  return (
    <Card title="Advice">
      <ul class="offers">
        {data.advice.map(({ type, parameter, message, action }, position) => (
          <li key={`${type} ${parameter ?? position}`}>
            <p>{parameter ? message : capitalised(message)}</p>
            {action && mayEdit && <ActionButton act={follow(action.patch)}>{action.label}</ActionButton>}
          </li>
        ))}
      </ul>
    </Card>
  );
}
