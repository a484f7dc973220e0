// Fields that are bound to a path in the draft.
import { useState } from "preact/hooks";
import { COMMAS, type Notation } from "../../model/notation";
import { isRepeat } from "../../ui/ActionButton";
import { Field, type FieldProps } from "../../ui/Field";
import type { Choice } from "../../ui/Select";
import { fieldName, type Path, useDraft } from "./draft";

type Props = Omit<FieldProps, "path" | "value" | "onChange"> & { path: Path };

export function Input({ path, ...field }: Props & { onChange?: (value: string) => void }) {
  const draft = useDraft();
  return (
    <Field path={fieldName(path)} value={draft.text(path)} onChange={(value) => draft.set(path, value)} {...field} />
  );
}

/** A choice that may be left out, which means `unset`. */
export function Optional({ unset, names, ...input }: Parameters<typeof Input>[0] & { unset: string; names: string[] }) {
  const first: Choice = [useDraft().text(input.path) === unset ? unset : "", unset];
  return <Input {...input} choices={[first, ...names.filter((name) => name !== unset)]} />;
}

export function ListInput({ path, notation = COMMAS, ...field }: Props & { notation?: Notation }) {
  const draft = useDraft();
  const [typed, setTyped] = useState("");
  // What was typed stays as it is, an open quote or a last comma too, while it means the same list.
  const stored = notation.join(draft.list(path));
  const value = notation.join(notation.split(typed)) === stored ? typed : stored;
  function change(text: string) {
    setTyped(text);
    draft.set(path, notation.split(text));
  }
  return <Field path={fieldName(path)} value={value} onChange={change} {...field} />;
}

export function RemoveButton({ path, what }: { path: Path; what: string }) {
  const draft = useDraft();
  return (
    <button
      type="button"
      class="link push"
      aria-label={`Remove ${what}`}
      onClick={(click) => isRepeat(click) || draft.set(path, "")}
    >
      Remove
    </button>
  );
}
