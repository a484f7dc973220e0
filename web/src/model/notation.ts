// Lists as people type them. Joining any list and splitting it again gives the same list.

export interface Notation {
  split: (text: string) => string[];
  join: (entries: string[]) => string;
}

/** A text area turns a carriage return into a line feed, so it is spelled as in Bash. */
const RETURN = "$'\\r'";
const WORD_PART = /(\$'\\r')|'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.)/gs;
const WORD = /(?:\$'\\r'|'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s'"\\])+/gs;

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''").replaceAll("\r", () => `'${RETURN}'`)}'`;

function unquote(_: string, carriage?: string, single?: string, double?: string, escaped = ""): string {
  const unescaped = (character: string) => (character === "\n" ? "" : character);
  if (carriage) return "\r";
  return single ?? double?.replace(/\\(["\\$`\n])/g, (_, character) => unescaped(character)) ?? unescaped(escaped);
}

/** Quotes and backslashes are read as by a shell, and nothing is expanded. So placeholders need no quotes. */
export const SHELL_WORDS: Notation = {
  split: (line) =>
    (line.match(WORD) ?? [])
      .filter((word) => word.replaceAll("\\\n", ""))
      .map((word) => word.replace(WORD_PART, unquote)),
  join: (words) => words.map((word) => (/^[^\s'"\\]+$/.test(word) ? word : quote(word))).join(" "),
};

const ENTRY = /"(?:\\.|[^"\\])*"(?=\s*(?:,|$))|'[^']*'(?=\s*(?:,|$))|(?=\S)(?:\[[^[\]]*\]|\([^()]*\)|[^,])+/g;

function readEntry(entry: string): string {
  if (!/^(["']).*\1$/s.test(entry)) return entry;
  try {
    return JSON.parse(entry);
  } catch {
    return entry.slice(1, -1);
  }
}

function splitAtCommas(text: string): string[] {
  // A list that was pasted from a manifest or from Python.
  const inner = /^\s*\[\s*(["'][^[\]]*)\]\s*$/.exec(text)?.[1] ?? text;
  return (inner.match(ENTRY) ?? []).map((entry) => readEntry(entry.trim()));
}

/** A comma inside quotes or brackets belongs to its entry. */
export const COMMAS: Notation = {
  split: splitAtCommas,
  join: (entries) =>
    entries
      .map((entry) => (/^(?! )(?:[^\s,"'[\]()]| )+(?<! )$/.test(entry) ? entry : JSON.stringify(entry)))
      .join(", "),
};

/** For expressions, in which a line break is a space. */
export const LINES: Notation = {
  split: (text) => text.split("\n").filter((line) => line.trim()),
  join: (entries) => entries.map((entry) => entry.replace(/[\r\n]/g, " ")).join("\n"),
};
