import type { ComponentChildren } from "preact";
import { queueChanges, useLoad } from "../state/loading.ts";
import { useStore } from "../state/store.ts";
import { FormDialog, openDialog } from "./dialog.tsx";
import { Input } from "./fields.tsx";
import { Await } from "./parts.tsx";

interface Question {
  title: string;
  /** How many things it would touch. Asked on opening, and again when the queue changes. */
  count?(): Promise<number>;
  describe(count: number): ComponentChildren;
  submit(count: number): string;
  /** Default: true. */
  isDangerous?: boolean;
  /** A name that must be typed first. */
  typed?: string;
  run(): Promise<string>;
}

function Confirm({ title, count = async () => 1, describe, submit, isDangerous = true, typed, run }: Question) {
  const counted = useLoad(count, title, useStore(queueChanges));
  return (
    <FormDialog
      title={title}
      submit={counted.value === undefined ? "Counting…" : submit(counted.value)}
      isDangerous={isDangerous}
      isReady={counted.value !== undefined && !counted.error}
      run={async (values) => {
        if (typed && values.text("name")?.toLowerCase() !== typed) throw new Error(`Type ${typed} to confirm`);
        return run();
      }}
    >
      <Await loaded={counted}>{(value) => <p aria-live="polite">{describe(value)}</p>}</Await>
      {typed && <Input name="name" label={`Type ${typed} to confirm`} required isWide autofocus />}
    </FormDialog>
  );
}

export const ask = (question: Question) => openDialog(<Confirm {...question} />);
