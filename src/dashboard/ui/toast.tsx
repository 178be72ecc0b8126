import { useEffect } from "preact/hooks";
import { reload } from "../state/loading.ts";
import { explain } from "../state/session.ts";
import { Store, useStore } from "../state/store.ts";
import { Button } from "./button.tsx";

const SHOWN_MS = 6_000;
const toast = new Store<{ text: string; isError?: boolean } | undefined>(undefined);

/** Says what an action did, and shows its effect. */
export function done(text: string): void {
  toast.set({ text });
  reload();
}

export function failed(error: unknown): void {
  toast.set({ text: explain(error), isError: true });
}

export function Toast() {
  const shown = useStore(toast);
  useEffect(() => {
    if (!shown || shown.isError) return;
    const timer = setTimeout(() => toast.set(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);

  return (
    <div role="status">
      {shown && (
        <div class={`toast ${shown.isError ? "bad" : "good"}`}>
          <span>{shown.text}</span>
          <Button kind="plain" icon="close" label="Dismiss" onClick={() => toast.set(undefined)} />
        </div>
      )}
    </div>
  );
}
