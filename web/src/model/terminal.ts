// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches a terminal's escape sequences
const ESCAPE_SEQUENCE = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** What a terminal would leave on its screen: no colour codes, and the last state of a line that was redrawn. */
export function settle(output: string): string {
  const lines = output.replace(ESCAPE_SEQUENCE, "").split("\n");
  return lines.map((line) => line.split("\r").filter(Boolean).pop() ?? "").join("\n");
}
