import type { Session } from "../api/types";
import { Store } from "./store";

export const online = new Store(true);

/** Undefined until the service has said; null when signed out. */
export const session = new Store<Session | null | undefined>(undefined);

export const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));
