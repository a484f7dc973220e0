import { get, persist, request, send } from "../api/client";
import { SESSION } from "../api/paths";
import type { Session } from "../api/types";
import { session } from "./connection";
import { redirect } from "./route";
import { useStore } from "./store";
import { announce } from "./toast";

const TOKEN_LINK = "#token=";

/** Trades the token for a cookie that scripts cannot read. The token is kept nowhere. */
export async function signIn(token: string): Promise<void> {
  const response = await request(SESSION, { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  session.set(await response.json());
}

export async function signOut(): Promise<void> {
  await send("DELETE", SESSION);
  session.set(null);
}

async function followTokenLink(): Promise<void> {
  if (!location.hash.startsWith(TOKEN_LINK)) return;
  const token = location.hash.slice(TOKEN_LINK.length);
  redirect("#/");
  await signIn(decodeURIComponent(token)).catch(() => announce("The link did not sign you in."));
}

export async function openSession(): Promise<void> {
  addEventListener("hashchange", followTokenLink);
  await followTokenLink();
  if (!session.value) await persist(async () => session.set(await get<Session>(SESSION)));
}

export const useMayWrite = (): boolean => useStore(session)?.role === "owner";
