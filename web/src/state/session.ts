import { asApiError, get, pause, request, withinSeconds } from "../api/client";
import { SESSION } from "../api/paths";
import type { Experiment, Session } from "../api/types";
import { online, session, visible } from "./connection";
import { redirect } from "./route";
import { useStore } from "./store";
import { announce } from "./toast";

const TOKEN_LINK = "#token=";
const HEARTBEAT_MILLISECONDS = 1500;
const SILENT_SECONDS = 4;

/** Trades a token, or a link that holds one, for a cookie that scripts cannot read. The token is kept nowhere. */
export async function signIn(pasted: string): Promise<void> {
  const inLink = /#token=([^\s&]*)/.exec(pasted)?.[1];
  const token = inLink === undefined ? pasted.trim() : decodeURIComponent(inLink);
  // A header cannot hold every character.
  const headers = { Authorization: `Bearer ${token.replace(/[^ -~]/g, "?")}` };
  const response = await request(SESSION, { method: "POST", headers });
  session.set(await response.json());
}

export async function signOut(): Promise<string> {
  await request(SESSION, { method: "DELETE", signal: withinSeconds(SILENT_SECONDS) });
  session.set(null);
  return "Signed out.";
}

async function followTokenLink(): Promise<void> {
  const { hash } = location;
  if (!hash.startsWith(TOKEN_LINK)) return;
  const next = new URLSearchParams(hash.slice(1)).get("next");
  redirect(next?.startsWith("/") ? `#${next}` : "#/");
  await signIn(hash).catch(() => announce("The link did not sign you in."));
}

/** Notices a service that has stopped answering, and a sign-in or sign-out in another window. */
async function checkSession(): Promise<void> {
  const before = session.value;
  try {
    const now = await get<Session>(SESSION, withinSeconds(SILENT_SECONDS));
    if (session.value === before && JSON.stringify(now) !== JSON.stringify(before)) session.set(now);
  } catch (error) {
    const { code } = asApiError(error);
    online.set(code > 0 && code < 500);
  }
}

export async function keepSession(): Promise<never> {
  addEventListener("hashchange", followTokenLink);
  await followTokenLink();
  for (; ; await pause(HEARTBEAT_MILLISECONDS))
    if (session.value === undefined || (visible.value && (session.value || !online.value))) await checkSession();
}

/** What a token cannot reach it does not see either, so its role alone decides. */
export const useMayWrite = (): boolean => ["editor", "owner"].includes(useStore(session)?.role ?? "");

/** An editor may steer an experiment on any runner, but change what it runs only on some. */
export function useMayEdit({ spec }: Experiment): boolean {
  return useStore(session)?.runners.includes(spec.runner ?? "") ?? false;
}
