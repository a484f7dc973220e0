import { useState } from "preact/hooks";
import { experimentPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { write } from "../../api/write";
import { outlook } from "../../model/experiment";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";

type Path = [string] | [string, string];

/** Paths are under `spec`. */
export const BUDGET_FIELDS: { path: Path; label: string; placeholder: string }[] = [
  { path: ["maxTrialCount"], label: "Trials in all", placeholder: "no limit" },
  { path: ["parallelTrialCount"], label: "Trials at a time", placeholder: "3" },
  { path: ["maxFailedTrialCount"], label: "Failures allowed", placeholder: "no limit" },
  { path: ["activeDeadlineSeconds"], label: "Time limit in seconds", placeholder: "no limit" },
  { path: ["cost", "max"], label: "Cost in all", placeholder: "no limit" },
  { path: ["patience"], label: "Trials with no new best", placeholder: "no limit" },
  { path: ["confirm", "trialCount"], label: "Trials that confirm the best", placeholder: "none" },
];

const valueAt = (spec: object, path: Path): unknown =>
  path.reduce((value: unknown, key) => (value as Record<string, unknown> | undefined)?.[key], spec);

/** In a merge patch null removes a field. A mapping goes with its only field. */
function patchOf(spec: object, [key, inner]: Path, text: string): [string, unknown] {
  const value = text.trim() || null;
  const others = Object.keys(valueAt(spec, [key]) ?? {}).filter((name) => name !== inner);
  return [key, inner && (value || others.length) ? { [inner]: value } : value];
}

export function BudgetDialog({ experiment, onClose }: { experiment: Experiment; onClose: () => void }) {
  const { metadata, spec, status } = experiment;
  // Only what was edited is sent.
  const [edits, setEdits] = useState(new Map<Path, string>());
  async function submit(cancel: AbortSignal) {
    const patch = { spec: Object.fromEntries([...edits].map((edit) => patchOf(spec, ...edit))) };
    return `Saved. ${outlook(await write("PATCH", experimentPath(metadata), patch, cancel))}`;
  }
  return (
    <Dialog title="Change the budget" action="Save" submit={submit} onClose={onClose}>
      {status.completionTime && <p class="note">{outlook(experiment)}</p>}
      <div class="fields">
        {BUDGET_FIELDS.map(({ path, ...field }) => (
          <Field
            key={field.label}
            {...field}
            path={["spec", ...path].join(".")}
            value={edits.get(path) ?? String(valueAt(spec, path) ?? "")}
            onChange={(value) => setEdits(new Map(edits).set(path, value))}
          />
        ))}
      </div>
    </Dialog>
  );
}
