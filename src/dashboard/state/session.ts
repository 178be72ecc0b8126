import { AuthError, type Identity, Sluice, type TokenInfo } from "../../client/index.ts";
import { Store } from "./store.ts";

interface Session extends Identity {
  sluice: Sluice;
}

const KEY = "sluice-token";

export const session = new Store<Session | undefined>(undefined);
/** Why the last session ended, if the user did not end it. */
export const signedOutBecause = new Store<string | undefined>(undefined);

async function open(token: string): Promise<void> {
  // Someone is watching, so a failure should show soon.
  const sluice = new Sluice({ url: new URL(".", location.href).href, token, retryForMs: 2_000 });
  session.set({ sluice, ...(await sluice.whoami()) });
}

export async function signIn(token: string, isRemembered: boolean): Promise<void> {
  await open(token);
  forgetToken();
  (isRemembered ? localStorage : sessionStorage).setItem(KEY, token);
}

function forgetToken(): void {
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(KEY);
}

export function signOut(because?: string): void {
  forgetToken();
  signedOutBecause.set(because);
  session.set(undefined);
}

/** The text to show for a failed call. One that shows the token to be dead also ends the session. */
export function explain(error: unknown): string {
  const { message } = error as Error;
  if (error instanceof AuthError && error.status === 401) signOut(message);
  return message;
}

export async function restoreSession(): Promise<void> {
  const token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  if (token) await open(token).catch((error) => signedOutBecause.set(explain(error)));
}

export function api(ns?: string): Sluice {
  const { sluice } = session.value as Session;
  return ns ? sluice.in(ns) : sluice;
}

export const isAdmin = () => session.value?.admin === true;

export const can = (scope: TokenInfo["scopes"][number]) =>
  isAdmin() || (session.value?.token?.scopes.includes(scope) ?? false);

/** A token that lists its queues and exchanges cannot create others, or delete their namespace. */
export const canManageNamespace = () =>
  can("manage") && !session.value?.token?.queues && !session.value?.token?.exchanges;
