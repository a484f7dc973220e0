import { useLayoutEffect, useState } from "preact/hooks";

/** A value that components can follow with useStore. */
export class Store<T> {
  readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const listener = () => redraw({});
    store.listeners.add(listener);
    return () => store.listeners.delete(listener);
  }, [store]);
  return store.value;
}
