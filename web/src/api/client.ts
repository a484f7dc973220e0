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

  /** A proxy answers with these codes for a service that does not. */
  get isSilence(): boolean {
    return this.code === 0 || this.code === 502 || this.code === 504;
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

/** Text is sent as YAML, a list as a JSON Patch, and any other object as JSON. */
export function withBody(method: string, body?: string | object): RequestInit & { headers: Record<string, string> } {
  if (typeof body === "string") {
    const type = method === "PATCH" ? "application/apply-patch+yaml" : "application/yaml";
    return { method, headers: { "Content-Type": type }, body };
  }
  const type = Array.isArray(body) ? "application/json-patch+json" : "application/json";
  return { method, headers: { "Content-Type": type }, body: JSON.stringify(body) };
}

const DRY_RUN_SECONDS = 30;

/** A request that has a body and changes nothing, such as a dry run. Gives the reply and its Warning headers. */
export async function tryOut<T>(method: string, url: string, body: string | object): Promise<[T, string[]]> {
  const response = await request(url, { ...withBody(method, body), signal: withinSeconds(DRY_RUN_SECONDS) });
  // A header arrives as one character for each byte.
  const bytes = Uint8Array.from(response.headers.get("Warning") ?? "", (character) => character.charCodeAt(0));
  const quoted = new TextDecoder().decode(bytes).match(/"(?:\\.|[^"\\])*"/g) ?? [];
  return [await response.json(), quoted.map((text) => JSON.parse(text))];
}

export const pause = (milliseconds: number): Promise<void> => new Promise((done) => setTimeout(done, milliseconds));

export const withinSeconds = (seconds: number, signal?: AbortSignal): AbortSignal =>
  AbortSignal.any([AbortSignal.timeout(seconds * 1000), ...(signal ? [signal] : [])]);
