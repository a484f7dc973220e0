import { useState } from "preact/hooks";
import { send } from "../../api/client";
import { experimentPath } from "../../api/paths";
import type { Experiment, Parameter } from "../../api/types";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";

/** It starts from the best trial's point. */
export function QueueDialog({ experiment, onClose }: { experiment: Experiment; onClose: () => void }) {
  const { metadata, spec, status } = experiment;
  const { parameters = [], initialTrials = [] } = spec;
  const [values, setValues] = useState(
    () => new Map(status.currentOptimalTrial?.parameterAssignments.map(({ name, value }) => [name, value])),
  );
  const chosen = ({ name, feasibleSpace }: Parameter) =>
    values.get(name) ?? feasibleSpace.list?.[0] ?? feasibleSpace.min ?? "";

  function isActive({ when }: Parameter): boolean {
    const other = parameters.find(({ name }) => name === when?.parameter);
    return !when || !other || (isActive(other) && when.in.includes(chosen(other)));
  }

  const active = parameters.filter(isActive);
  const submit = () => {
    const point = Object.fromEntries(active.map((parameter) => [parameter.name, chosen(parameter)]));
    const { resourceVersion } = metadata;
    return send("PATCH", experimentPath(metadata), {
      metadata: { resourceVersion },
      spec: { initialTrials: [...initialTrials, point] },
    });
  };
  return (
    <Dialog title="Queue a point" action="Queue" success="The point is queued." submit={submit} onClose={onClose}>
      <p class="note">
        {status.completionTime
          ? "It will run once you raise the budget."
          : "It runs next, and counts towards the budget."}
      </p>
      <div class="fields">
        {active.map((parameter) => {
          const { list, min, max } = parameter.feasibleSpace;
          return (
            <Field
              key={parameter.name}
              label={parameter.name}
              path={`spec.initialTrials[${initialTrials.length}].${parameter.name}`}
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
