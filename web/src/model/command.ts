// Between a list of arguments and a line for a shell.

interface Container {
  name?: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string }[];
}

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
const shellWord = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : quote(word));

/** For a person to edit, so placeholders need no quotes. */
export const joinWords = (words: string[]): string =>
  words.map((word) => (/^[^\s'"\\]+$/.test(word) ? word : quote(word))).join(" ");

/** Reads quotes and backslashes as a shell does, and expands nothing. */
export function splitWords(line: string): string[] {
  const words = line.replaceAll("\\\n", "").match(/(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s'"\\])+/gs) ?? [];
  return words.map((word) =>
    word.replace(
      /'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.)/gs,
      (_, single?: string, double?: string, escaped?: string) =>
        single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? "",
    ),
  );
}

/** Every value of `key` in a document, at any depth. */
function valuesOf(document: unknown, key: string): unknown[] {
  if (typeof document !== "object" || !document) return [];
  return Object.entries(document).flatMap(([name, value]) => (name === key ? [value] : valuesOf(value, key)));
}

/** What the job's primary container runs, with the variables that it sets. */
export function commandOf(job: object | undefined, primary: string | undefined): string | undefined {
  const containers = valuesOf(job, "containers").flat() as Container[];
  const container = containers.find(({ name }) => name === primary) ?? containers[0];
  if (!container?.command) return valuesOf(job, "UserCommand").map(String)[0];
  // In a container, $$ stands for $.
  const word = (text: string) => shellWord(String(text).replaceAll("$$", "$"));
  const variables = (container.env ?? []).flatMap(({ name, value }) =>
    value === undefined ? [] : [`${name}=${word(value)}`],
  );
  return [...variables, ...[...container.command, ...(container.args ?? [])].map(word)].join(" ");
}
