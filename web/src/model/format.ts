const count = new Intl.NumberFormat("en-US");
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const NOTHING = "–";

export const formatCount = (value: number): string => count.format(value);
export const plural = (value: number, noun: string): string => `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;
export const formatTime = (time: number | string): string => moment.format(new Date(time));

export function formatNumber(value: number, digits = 5): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1e9)) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return size < 1e-4 || size >= 1e9 ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** The number that the service wrote, or NaN for text. */
export function parseNumber(text: string | number | undefined): number {
  if (typeof text === "number") return text;
  if (text === "Inf" || text === "-Inf") return text === "Inf" ? Infinity : -Infinity;
  return text?.trim() ? Number(text) : Number.NaN;
}

/** Shortens a number, and leaves other text as it is. */
export function formatValue(text: string | undefined): string {
  const value = parseNumber(text);
  return Number.isFinite(value) ? formatNumber(value) : (text ?? NOTHING);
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
  return `${formatNumber(bytes / 1024 ** power, 3)} ${units[power]}`;
}

export const shorten = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;
