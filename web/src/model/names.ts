// Fitting names into little room.

/** The end of a long name often says as much as its start. */
export function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  const kept = Math.floor((most - 1) / 2);
  return `${text.slice(0, most - 1 - kept)}…${text.slice(-kept)}`;
}

function sharedLength(name: string, other = ""): number {
  let length = 0;
  while (length < name.length && name[length] === other[length]) length++;
  return length;
}

/** The part of the name around the position where it departs from its nearest fellow. */
function around(name: string, departure: number, most: number): string {
  if (name.length <= most) return name;
  if (departure < most - 4) return `${name.slice(0, most - 1)}…`;
  const start = Math.min(name.length - most + 1, departure - Math.floor(most / 3));
  const rest = name.slice(start);
  return rest.length < most ? `…${rest}` : `…${rest.slice(0, most - 2)}…`;
}

/** Each name in about `most` characters. Names that differ still do, even if that takes more. */
export function abbreviate(names: string[], most: number): string[] {
  const sorted = [...new Set(names)].sort();
  const departures = new Map(
    sorted.map((name, at) => [name, Math.max(sharedLength(name, sorted[at - 1]), sharedLength(name, sorted[at + 1]))]),
  );
  const short = names.map((name) => around(name, departures.get(name) ?? 0, most));
  return new Set(short).size === sorted.length ? short : abbreviate(names, Math.ceil(most * 1.5));
}
