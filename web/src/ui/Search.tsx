import { setQuery, useQuery } from "../state/route";

/** Edits the address's `q`. */
export function Search({ label, hint }: { label: string; hint: string }) {
  const { q = "" } = useQuery();
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint}
      value={q}
      onInput={(event) => setQuery({ q: event.currentTarget.value })}
    />
  );
}
