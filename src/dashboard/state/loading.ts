import { useEffect, useRef, useState } from "preact/hooks";
import type { Overview } from "../../client/index.ts";
import { api, explain } from "./session.ts";
import { Store, useStore } from "./store.ts";

// Asking a queue wakes it. So only the Registry's overview is polled, and everything else is loaded on opening, after
// the user's action, or when the overview shows a change.

const POLL_MS = 4_000;

const actions = new Store(0);
const isVisible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden));

/** Counts the changes that the overview has shown in the open queue. */
export const queueChanges = new Store(0);

/** Loads again all that is on the page. */
export const reload = () => actions.set(actions.value + 1);

export interface Loaded<T> {
  /** The last good answer, which a later failure leaves in place. */
  value?: T;
  /** When `value` came. */
  at: number;
  error?: string;
}

/**
 * @param key names what is loaded; an answer for another key is never shown
 * @param version loads again when it changes, showing the old answer meanwhile
 */
export function useLoad<T>(load: () => Promise<T>, key: string, version?: unknown): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { key?: string; turn: number }>({ at: 0, turn: 0 });
  const turns = useRef(0);
  const action = useStore(actions);

  useEffect(() => {
    const turn = ++turns.current;
    const settle = (result: Partial<Loaded<T>>) =>
      setState((old) =>
        old.turn > turn ? old : { ...(old.key === key ? old : { at: 0 }), error: undefined, ...result, key, turn },
      );
    load().then(
      (value) => settle({ value, at: Date.now() }),
      (error) => settle({ error: explain(error) }),
    );
  }, [key, version, action]);

  return state.key === key ? state : { at: 0 };
}

/** Polls while the tab is visible. The next poll waits for the last one's answer. */
export function useOverview(narrowing: { ns?: string; queueName?: string }): Loaded<Overview> {
  const [polls, setPolls] = useState(0);
  const answeredAt = useRef(0);
  const ask = () =>
    api()
      .overview(narrowing)
      .finally(() => {
        answeredAt.current = Date.now();
      });
  const loaded = useLoad(ask, JSON.stringify(narrowing), polls);
  const answer = loaded.value || loaded.error ? loaded : undefined;
  const isWatched = useStore(isVisible);

  useEffect(() => {
    if (!isWatched || !answer) return;
    const timer = setTimeout(() => setPolls((count) => count + 1), answeredAt.current + POLL_MS - Date.now());
    return () => clearTimeout(timer);
  }, [isWatched, answer]);

  return loaded;
}
