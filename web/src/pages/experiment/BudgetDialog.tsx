import { useState } from "preact/hooks";
import { send } from "../../api/client";
import { experimentPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";

export const BUDGET_FIELDS = [
  { key: "maxTrialCount", label: "Trials in all", placeholder: "no limit" },
  { key: "parallelTrialCount", label: "Trials at a time", placeholder: "3" },
  { key: "maxFailedTrialCount", label: "Failures allowed", placeholder: "no limit" },
  { key: "activeDeadlineSeconds", label: "Time limit in seconds", placeholder: "no limit" },
] as const;

export function BudgetDialog({ experiment, onClose }: { experiment: Experiment; onClose: () => void }) {
  // Only what was edited is sent. Null removes a limit.
  const [edits, setEdits] = useState<Record<string, string | null>>({});
  const submit = () => send("PATCH", experimentPath(experiment.metadata), { spec: edits });
  return (
    <Dialog title="Change the budget" action="Save" success="The budget is changed." submit={submit} onClose={onClose}>
      {experiment.status.completionTime && (
        <p class="note">Raising the limit that ended the experiment starts it again.</p>
      )}
      <div class="fields">
        {BUDGET_FIELDS.map(({ key, ...field }) => (
          <Field
            key={key}
            {...field}
            path={`spec.${key}`}
            value={String((key in edits ? edits[key] : experiment.spec[key]) ?? "")}
            onChange={(value) => setEdits({ ...edits, [key]: value.trim() || null })}
          />
        ))}
      </div>
    </Dialog>
  );
}
