// Requests that change something. Each happens once or not at all, and its error says which is known.
import { Store } from "../state/store";
import { ApiError, asApiError, request, withBody, withinSeconds } from "./client";
import { SESSION } from "./paths";

const GREETING_SECONDS = 10;
const ANSWER_SECONDS = 60;

/** Counts the writes that have ended, so that polling can show them at once. */
export const writes = new Store(0);

/** The Idempotency-Key of each request whose reply was lost. Asking for the same again repeats that request. */
const unanswered = new Map<string, string>();

const silence = (message: string): ApiError => new ApiError({ code: 0, message });

/** What has been sent cannot be taken back, so a write goes only to a service that has just answered. */
async function greet(cancel?: AbortSignal): Promise<void> {
  try {
    await (await request(SESSION, { signal: withinSeconds(GREETING_SECONDS, cancel) })).text();
  } catch (error) {
    if (cancel?.aborted) throw silence("Cancelled before it was sent.");
    throw asApiError(error).isSilence ? silence("The service does not answer, so this was not sent.") : error;
  }
}

/** `cancel` works until the request is sent. */
export async function write<T>(method: string, url: string, body?: string | object, cancel?: AbortSignal): Promise<T> {
  await greet(cancel);
  const options = withBody(method, body);
  const intent = `${method} ${url} ${options.body}`;
  const key = unanswered.get(intent) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  options.headers["Idempotency-Key"] = key;
  unanswered.delete(intent);
  try {
    return await (await request(url, { ...options, signal: withinSeconds(ANSWER_SECONDS) })).json();
  } catch (error) {
    if (!asApiError(error).isSilence) throw error;
    unanswered.set(intent, key);
    throw silence("No answer came, so this may or may not have been done. Trying again will not do it twice.");
  } finally {
    writes.set(writes.value + 1);
  }
}
