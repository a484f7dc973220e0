import { asApiError } from "../api/client";
import { Store } from "./store";

const SHOWN_MILLISECONDS = 6000;

export const toast = new Store("");
let timer: number | undefined;

export function announce(message: string): void {
  toast.set(message);
  clearTimeout(timer);
  timer = setTimeout(() => toast.set(""), SHOWN_MILLISECONDS);
}

/** Says how a request went. */
export function report(work: Promise<unknown>, success: string): void {
  work.then(
    () => announce(success),
    (error) => announce(asApiError(error).message),
  );
}
