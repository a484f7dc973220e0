// Fields that are bound to a path in the draft.
import { useState } from "preact/hooks";
import { Field, type FieldProps } from "../../ui/Field";
import { fieldName, type Path, useDraft } from "./draft";

type Props = Omit<FieldProps, "path" | "value" | "onChange"> & { path: Path };

export function Input({ path, ...field }: Props & { onChange?: (value: string) => void }) {
  const draft = useDraft();
  return (
    <Field path={fieldName(path)} value={draft.text(path)} onChange={(value) => draft.set(path, value)} {...field} />
  );
}

interface Notation {
  split: (text: string) => string[];
  join: (entries: string[]) => string;
}

const COMMAS: Notation = {
  split: (text) =>
    text
      .split(",")
      .map((entry) => entry.trim())
      .filter(Boolean),
  join: (entries) => entries.join(", "),
};

export function ListInput({ path, notation = COMMAS, ...field }: Props & { notation?: Notation }) {
  const draft = useDraft();
  const [typed, setTyped] = useState("");
  // What was typed stays as it is, a last comma too, while it means the same list.
  const stored = notation.join(draft.list(path));
  const value = notation.join(notation.split(typed)) === stored ? typed : stored;
  function change(text: string) {
    setTyped(text);
    draft.set(path, notation.split(text));
  }
  return <Field path={fieldName(path)} value={value} onChange={change} {...field} />;
}
