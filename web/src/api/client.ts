import { online, session } from "../state/connection";
import type { Fault, Status } from "./types";

/** The service's refusal. Its code is 0 if there was no answer. */
export class ApiError extends Error {
  readonly code: number;
  readonly faults: Fault[];

  constructor(status: Status) {
    super(status.message);
    this.code = status.code;
    this.faults = status.details?.causes ?? [{ field: "", message: status.message }];
  }
}

export const asApiError = (error: unknown): ApiError =>
  error instanceof ApiError ? error : new ApiError({ code: 0, message: "The service does not answer." });

export async function request(url: string, options: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, options);
  if (response.ok) {
    online.set(true);
    return response;
  }
  if (response.status === 401) session.set(null);
  // A proxy's error page is no Status.
  const plain: Status = { code: response.status, message: `The service answered ${response.status}.` };
  throw new ApiError(await response.json().catch(() => plain));
}

export async function get<T>(url: string, signal?: AbortSignal): Promise<T> {
  return (await request(url, { signal })).json();
}

/** Text is sent as YAML, and an object as JSON. */
export async function send<T>(method: string, url: string, body?: string | object): Promise<T> {
  const isYaml = typeof body === "string";
  const headers = { "Content-Type": isYaml ? "application/yaml" : "application/json" };
  return (await request(url, { method, headers, body: isYaml ? body : JSON.stringify(body) })).json();
}

/** Hands over the reply's text as it arrives. */
export async function stream(url: string, signal: AbortSignal, take: (text: string) => void): Promise<void> {
  const reader = (await request(url, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) take(chunk.value);
}

export const pause = (milliseconds: number): Promise<void> => new Promise((done) => setTimeout(done, milliseconds));

const RETRY_MILLISECONDS = 1000;

/** Calls `work` until it returns or the signal aborts, showing the disconnected state in between. */
export async function persist(work: () => Promise<void>, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted) {
    try {
      return await work();
    } catch (error) {
      const { code } = asApiError(error);
      if (signal?.aborted || code === 400 || code === 401) return;
      if (code === 0 || code >= 500) online.set(false);
      await pause(RETRY_MILLISECONDS);
    }
  }
}
