import { useState } from "preact/hooks";
import { experimentPath } from "../../api/paths";
import type { Experiment, Parameter, Status } from "../../api/types";
import { write } from "../../api/write";
import { isActiveAt } from "../../model/conditions";
import { outlook } from "../../model/experiment";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";

/** It starts from the best trial's point. */
export function QueueDialog({ experiment, onClose }: { experiment: Experiment; onClose: () => void }) {
  const { metadata, spec, status } = experiment;
  const { parameters = [] } = spec;
  const [values, setValues] = useState(
    () => new Map(status.currentOptimalTrial?.parameterAssignments.map(({ name, value }) => [name, value])),
  );
  const chosen = ({ name, feasibleSpace, default: otherwise }: Parameter) =>
    values.get(name) ?? otherwise ?? feasibleSpace.list?.[0] ?? feasibleSpace.min ?? "";
  const active = parameters.filter((parameter) => isActiveAt(parameter, parameters, chosen));

  async function submit(cancel: AbortSignal) {
    const point = Object.fromEntries(active.map((parameter) => [parameter.name, chosen(parameter)]));
    return (await write<Status>("POST", experimentPath(metadata, "queue"), { parameters: point }, cancel)).message;
  }

  return (
    <Dialog title="Queue a point" action="Queue" submit={submit} onClose={onClose}>
      <p class="note">{status.completionTime ? outlook(experiment) : "Its trial counts towards the budget."}</p>
      <div class="fields">
        {active.map((parameter) => {
          const { list, min, max } = parameter.feasibleSpace;
          return (
            <Field
              key={parameter.name}
              label={parameter.name}
              path={`parameters.${parameter.name}`}
              choices={list}
              hint={list ? undefined : `${min} to ${max}`}
              value={chosen(parameter)}
              onChange={(value) => setValues(new Map(values).set(parameter.name, value))}
            />
          );
        })}
      </div>
    </Dialog>
  );
}
