import { createContext, type TargetedEvent } from "preact";
import { useContext, useId } from "preact/hooks";
import type { Fault } from "../api/types";
import { type Choice, Options } from "./Select";

/** What the service found wrong with the form. */
export const Faults = createContext<Fault[]>([]);

export interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** The field in the service's terms, such as spec.parameters[0].name. Its faults are shown here. */
  path?: string;
  hint?: string;
  placeholder?: string;
  title?: string;
  choices?: Choice[];
  /** Lines of code. */
  rows?: number;
  type?: "password";
  required?: boolean;
}

export const concerns = ({ field }: Fault, path: string | undefined): boolean =>
  !!path && (field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`));

export function Field({ label, value, onChange, path, hint, choices, rows, ...rest }: FieldProps) {
  const id = useId();
  const faults = useContext(Faults).filter((fault) => concerns(fault, path));
  const invalid = faults.some(({ isWarning }) => !isWarning);
  const remark = faults.map(({ message }) => message).join("; ") || hint;
  const control = {
    ...rest,
    id,
    value,
    spellcheck: false,
    "aria-invalid": invalid,
    "aria-describedby": remark && `${id}-remark`,
    onInput: (event: TargetedEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
      onChange(event.currentTarget.value),
  };
  return (
    <div class={rows ? "field whole" : "field"} data-path={path}>
      <label for={id}>{label}</label>
      {choices ? (
        <select {...control}>
          <Options choices={choices} value={value} />
        </select>
      ) : rows ? (
        <textarea rows={rows} {...control} />
      ) : (
        <input autocomplete="off" {...control} />
      )}
      {remark && (
        <p id={`${id}-remark`} class={invalid ? "fault" : faults.length ? "fault mild" : "note"}>
          {remark}
        </p>
      )}
    </div>
  );
}
