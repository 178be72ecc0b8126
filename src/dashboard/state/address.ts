import type { Ref } from "../../client/index.ts";
import { Store } from "./store.ts";

// Everything that decides what a page shows is in its address, after the #, so that it can be shared.

export type Query = Record<string, string | undefined>;

export interface Address {
  path: string[];
  query: Query;
}

function read(): Address {
  const [, path = "", search] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const given = [...new URLSearchParams(search)].filter(([, value]) => value !== "");
  return { path: path.toLowerCase().split("/").filter(Boolean), query: Object.fromEntries(given) };
}

export const address = new Store(read());
addEventListener("hashchange", () => address.set(read()));

export function link(path: string[], query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#/${path.join("/")}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

export const queueLink = ({ ns, name }: Ref, ...tab: string[]) => link(["queues", ns, name, ...tab]);
export const exchangeLink = ({ ns, name }: Ref) => link(["exchanges", ns, name]);

/** This page, with part of its query changed. */
export const linkWith = (changes: Query) => link(address.value.path, { ...address.value.query, ...changes });

/** `replaceState` is for changes that the Back button should not step through. */
export function go(href: string, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", href);
  address.set(read());
}

/** An address may come from anyone, and its names end up in commands that are offered for copying. */
export function toRef(ns = "", name = ""): Ref | undefined {
  return [ns, name].every(isName) ? { ns, name } : undefined;
}

export const isName = (text: string) => /^[a-z0-9][a-z0-9._-]{0,62}$/.test(text);
