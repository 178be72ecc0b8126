import { HOUR, MINUTE } from "../../model/limits.ts";
import type { Minute } from "../../model/status.ts";
import type { Documents } from "../../storage/sql.ts";

// The ledger holds the active minutes of the latest hour, so counting writes no row of its own. Each earlier hour is
// one document in a ring. Every hour's list starts with the last minute before it, which gives the backlog in between.

/** A day and the hour in progress. */
const HOURS_KEPT = 25;

const hourOf = ([minute]: Minute) => Math.floor((minute * MINUTE) / HOUR);
const slotOf = (hour: number) => `hour:${hour % HOURS_KEPT}`;

/** Stores `minutes` and empties it, if its hour is over. */
export function closeHour(documents: Documents, minutes: Minute[], now: number): boolean {
  const last = minutes.at(-1);
  if (!last || Math.floor(now / HOUR) <= hourOf(last)) return false;
  documents.put(slotOf(hourOf(last)), minutes);
  minutes.splice(0, minutes.length - 1);
  return true;
}

export function currentMinute(minutes: Minute[], backlog: number, now: number): Minute {
  const minute = Math.floor(now / MINUTE);
  let entry = minutes.at(-1);
  if (!entry || entry[0] < minute) {
    entry = [minute, 0, 0, 0, 0, 0];
    minutes.push(entry);
  }
  entry[5] = backlog;
  return entry;
}

/** The active minutes from `since` on, and the last one before. */
export function minutesSince(documents: Documents, latest: Minute[], since: number): Minute[] {
  const last = latest.at(-1);
  if (!last) return [];
  const all = new Map<number, Minute>();
  for (let hour = Math.max(Math.floor(since / HOUR), hourOf(last) - HOURS_KEPT); hour < hourOf(last); hour++) {
    const stored = documents.get<Minute[]>(slotOf(hour)) ?? [];
    const end = stored.at(-1);
    if (end && hourOf(end) === hour) for (const entry of stored) all.set(entry[0], entry);
  }
  for (const entry of latest) all.set(entry[0], [...entry]);
  const minutes = [...all.values()];
  return minutes.slice(
    Math.max(
      0,
      minutes.findLastIndex(([minute]) => minute * MINUTE < since),
    ),
  );
}
