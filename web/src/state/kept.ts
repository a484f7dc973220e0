// Work that is not saved in the service yet. It outlasts leaving the page, reloading and signing in again.
import { useState } from "preact/hooks";
import { Store, useStore } from "./store";

const PREFIX = "trimpot-draft ";
/** A tab finds its own work first, and otherwise that of a tab that was closed. */
const STORAGES = [sessionStorage, localStorage];

/** What is too large or too private for the browser's storage lasts as long as the page. */
const fleeting = new Map<string, unknown>();

addEventListener("beforeunload", (event) => {
  if (fleeting.size) event.preventDefault();
});

function recall<T>(key: string): T | undefined {
  const stored = STORAGES.map((storage) => storage.getItem(PREFIX + key)).find(Boolean);
  return (fleeting.get(key) as T | undefined) ?? (stored ? JSON.parse(stored) : undefined);
}

const storedKeys = (): string[] =>
  STORAGES.flatMap(Object.keys).flatMap((key) => (key.startsWith(PREFIX) ? [key.slice(PREFIX.length)] : []));

const keys = new Store(storedKeys());

export const useKeptKeys = (): string[] => [...new Set(useStore(keys))].sort();

export function keep(key: string, work: object | undefined, isPrivate = false): void {
  fleeting.delete(key);
  for (const storage of STORAGES) storage.removeItem(PREFIX + key);
  try {
    if (work && isPrivate) fleeting.set(key, work);
    else if (work) for (const storage of STORAGES) storage.setItem(PREFIX + key, JSON.stringify(work));
  } catch {
    fleeting.set(key, work);
  }
  keys.set([...storedKeys(), ...fleeting.keys()]);
}

/** As useState, for a key that does not change. Undefined discards the work. */
export function useKept<T extends object>(
  key: string,
): [T | undefined, (work: T | undefined, isPrivate?: boolean) => void] {
  const [work, setWork] = useState(() => recall<T>(key));
  return [
    work,
    (next, isPrivate) => {
      keep(key, next, isPrivate);
      setWork(next);
    },
  ];
}
