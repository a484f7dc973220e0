export type Choice = string | [value: string, label: string];

/** A value that is none of the choices is shown too, and not mistaken for one of them. */
export function Options({ choices, value: current }: { choices: Choice[]; value: string }) {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  if (!pairs.some(([value]) => value === current)) pairs.push([current, current]);
  return (
    <>
      {pairs.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </>
  );
}

interface Props {
  label: string;
  value: string;
  choices: Choice[];
  onChange: (value: string) => void;
}

/** A compact choice for a toolbar. */
export function Select({ label, value, choices, onChange }: Props) {
  return (
    <label class="inline">
      {label}
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        <Options choices={choices} value={value} />
      </select>
    </label>
  );
}

export function Switch({ label, on, onChange }: { label: string; on: boolean; onChange: (on: boolean) => void }) {
  return (
    <label class="inline">
      <input type="checkbox" checked={on} onChange={() => onChange(!on)} />
      {label}
    </label>
  );
}
