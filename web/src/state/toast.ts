import { asApiError } from "../api/client";
import { capitalised } from "../model/format";
import { Store } from "./store";

const LEAST_MILLISECONDS = 5000;
const MILLISECONDS_PER_CHARACTER = 50;

export const toast = new Store("");
let timer: number | undefined;

export function announce(message: string): void {
  toast.set(capitalised(message));
  clearTimeout(timer);
  timer = setTimeout(() => toast.set(""), LEAST_MILLISECONDS + message.length * MILLISECONDS_PER_CHARACTER);
}

/** Says how a request went. It resolves with the words for its outcome. */
export const report = (work: Promise<string>): Promise<void> =>
  work.then(announce, (error) => announce(asApiError(error).message));
