const count = new Intl.NumberFormat("en-US");
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const NOTHING = "–";

export const formatCount = (value: number): string => count.format(value);
export const plural = (value: number, noun: string): string => `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;
export const formatTime = (time: number | string): string => moment.format(new Date(time));

export const capitalised = (text: string): string =>
  text.replace(/^[a-z]+ /, (word) => word[0]?.toUpperCase() + word.slice(1));

/** Significant digits. Differences beyond the most are taken for the noise of arithmetic. */
export const DIGITS = 5;
export const MOST_DIGITS = 12;

/** Nines or zeros after the first digit say little, so 0.9999987 is given more digits and never reads 1. */
export function formatNumber(value: number, digits = DIGITS): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1e9)) return String(value);
  const run = /^\d\.(9{3,}|0{3,})/.exec(size.toExponential(MOST_DIGITS))?.[1]?.length;
  const rounded = Number(value.toPrecision(run ? Math.max(digits, Math.min(MOST_DIGITS, run + 3)) : digits));
  return size < 1e-4 || size >= 1e9 ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** Of many values, those at either end and an even sample of the others have to read differently. */
const TOLD_APART = 10;

/** `spare` more digits than that takes, and DIGITS at least. */
export function digitsToTellApart(values: number[], spare = 0): number {
  const sorted = Float64Array.from(values.filter(Number.isFinite)).sort();
  const distinct = sorted.filter((value, at) => value !== sorted[at - 1]);
  const stride = Math.ceil(distinct.length / (2 * TOLD_APART));
  const sample = distinct.filter((_, at) => at < TOLD_APART || at >= distinct.length - TOLD_APART || at % stride === 0);
  const readings = (digits: number) => new Set([...sample].map((value) => value.toPrecision(digits))).size;
  const most = readings(MOST_DIGITS);
  let digits = MOST_DIGITS;
  while (digits > 1 && readings(digits - 1) === most) digits--;
  return Math.min(MOST_DIGITS, Math.max(DIGITS, digits + spare));
}

/** The number that the service wrote, or NaN for text. */
export function parseNumber(text: string | number | undefined): number {
  if (typeof text === "number") return text;
  if (text === "Inf" || text === "-Inf") return text === "Inf" ? Infinity : -Infinity;
  return text?.trim() ? Number(text) : Number.NaN;
}

/** Shortens a number, and leaves other text as it is. */
export function formatValue(text: string | undefined, digits = DIGITS): string {
  const value = parseNumber(text);
  return Number.isFinite(value) ? formatNumber(value, digits) : (text ?? NOTHING);
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (!minutes) return `${seconds} s`;
  if (!hours) return `${minutes} min ${seconds % 60} s`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function formatAge(time: string, now: number): string {
  const age = now - Date.parse(time);
  return age < 60_000 ? "just now" : `${formatDuration(age).split(" ", 2).join(" ")} ago`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${units[power]}`;
}
