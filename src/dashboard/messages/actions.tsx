import type { Filter, ListName, Queue, StoredMessage } from "../../client/index.ts";
import { plural, sum } from "../format.ts";
import { can } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { ask } from "../ui/confirm.tsx";
import { describeFilter } from "./filters.tsx";

interface Target {
  queue: Queue;
  list: ListName;
  filter: Filter;
}

export const nouns: Record<ListName, string> = {
  pending: "pending message",
  inFlight: "in-flight message",
  scheduled: "scheduled message",
  acknowledged: "acknowledged message",
  deadLettered: "dead letter",
};

export const isSettled = (list: ListName) => list === "acknowledged" || list === "deadLettered";

/** Only what came from another queue as a dead letter can go back. */
export const canRedrive = ({ metadata, state }: StoredMessage) =>
  metadata.origin_queue !== undefined && state !== "inFlight" && state !== "acknowledged";

export async function countIn(queue: Queue, lists: ListName[], filter: Filter = {}): Promise<number> {
  const pages = await Promise.all(lists.map((list) => queue.list(list, { ...filter, take: 1, raw: true })));
  return sum(pages.map(({ total }) => total));
}

function Matches({ count, noun, queue, filter }: Omit<Target, "list"> & { count: number; noun: string }) {
  const conditions = describeFilter(filter);
  return (
    <>
      <strong>{plural(count, noun)}</strong> in {queue.name}
      {conditions && `, ${conditions},`}
    </>
  );
}

function requeue(target: Target & { list: "acknowledged" | "deadLettered" }): void {
  const { queue, list, filter } = target;
  ask({
    title: `Requeue ${nouns[list]}s?`,
    count: () => countIn(queue, [list], filter),
    describe: (count) => (
      <>
        <Matches {...target} count={count} noun={nouns[list]} /> will go to the back of the line and be delivered again.
      </>
    ),
    submit: (count) => `Requeue ${plural(count, "message")}`,
    isDangerous: false,
    run: async () => `Requeued ${plural(await queue.requeue(list, filter), "message")}`,
  });
}

function redrive(target: Target): void {
  const { queue, filter } = target;
  ask({
    title: "Redrive messages?",
    count: () => countIn(queue, ["pending", "scheduled", "deadLettered"], filter),
    describe: (count) => (
      <>
        <Matches {...target} count={count} noun="message" /> will go back to the queues they came from. Any that were
        sent straight to this queue stay.
      </>
    ),
    submit: (count) => `Redrive ${plural(count, "message")}`,
    isDangerous: false,
    run: async () => `Redrove ${plural(await queue.redrive(filter), "message")}`,
  });
}

function purge(target: Target): void {
  const { queue, list, filter } = target;
  const spared = list === "scheduled" ? ", except named schedules and messages that wait for a retry" : "";
  ask({
    title: `Delete ${nouns[list]}s?`,
    count: () => countIn(queue, [list], filter),
    describe: (count) => (
      <>
        <Matches {...target} count={count} noun={nouns[list]} /> will be deleted
        {spared}. This cannot be undone.
      </>
    ),
    submit: (count) => `Delete ${spared ? "up to " : ""}${plural(count, "message")}`,
    async run() {
      const deleted = await queue.purgeList(list, filter);
      return `Deleted ${deleted === undefined ? `the ${nouns[list]}s${spared}` : plural(deleted, "message")}`;
    },
  });
}

/** @param which finishes each button's label: "all", "matching" or "selected" */
export function BulkActions({ which, hasOrigins, ...target }: Target & { which: string; hasOrigins: boolean }) {
  const { list } = target;
  if (!can("manage")) return null;
  return (
    <div class="row">
      {hasOrigins && (
        <Button icon="replay" onClick={() => redrive(target)}>
          Redrive {which}
        </Button>
      )}
      {isSettled(list) && (
        <Button icon="replay" onClick={() => requeue({ ...target, list })}>
          Requeue {which}
        </Button>
      )}
      <Button kind="danger" icon="trash" onClick={() => purge(target)}>
        Delete {which}
      </Button>
    </div>
  );
}
