import { describe, expect, test } from "vitest";
import { asMessages, countsReach, listed, useApp } from "./app.ts";

const app = useApp();

const after = (hours) => ({ delaySeconds: hours * 3_600 });
const ACKED = "acked";

// Two messages each. An outcome is an ack, or the hours until the retry; the consumer's own delay is 1.
// biome-ignore format: a table
const rows = [
  ["ack(), then retry(): acked", [["ack", 0], ["retry", 0]], [ACKED, ACKED]],
  ["retry(), then ack(): retried", [["retry", 0], ["ack", 0]], [1, ACKED]],
  ["retry() twice: the later delay stands", [["retry", 0, after(2)], ["retry", 0, after(3)]], [3, ACKED]],
  ["retry() twice: no delay keeps the earlier one", [["retry", 0, after(2)], ["retry", 0]], [2, ACKED]],
  ["retry(), then ackAll(): the retry stands", [["retry", 0], ["ackAll"]], [1, ACKED]],
  ["ack(), then retryAll(): the ack stands", [["ack", 0], ["retryAll", after(2)]], [ACKED, 2]],
  ["ackAll(), then retry() or retryAll(): acked", [["ackAll"], ["retry", 0], ["retryAll"]], [ACKED, ACKED]],
  ["retryAll(), then ack() or ackAll(): retried", [["retryAll"], ["ack", 0], ["ackAll"]], [1, 1]],
  ["retryAll(), then retry(): its own delay counts", [["retryAll", after(2)], ["retry", 0, after(3)]], [3, 2]],
  ["retry() with no delay takes that of retryAll()", [["retry", 0], ["retryAll", after(2)]], [2, 2]],
  ["a return acks the undecided", [], [ACKED, ACKED]],
  ["a throw retries the undecided, and ack() stands", [["ack", 0], ["throw"]], [ACKED, 1]],
  ["a throw after ackAll() retries nothing", [["ackAll"], ["throw"]], [ACKED, ACKED]],
  ["a rejected waitUntil retries the undecided", [["ack", 0], ["later", ["throw"]]], [ACKED, 1]],
  ["a decision inside nested waitUntil calls counts", [["later", ["later", ["retry", 1]]]], [ACKED, 1]],
  ["a delay out of range undoes no ack", [["ack", 0], ["retry", 1, after(1e6)]], [ACKED, 365 * 24]],
];

describe.each([
  ["an object", "APP"],
  ["a WorkerEntrypoint class", "AS_CLASS"],
])("a handler that is %s", (_, script_name) => {
  test.each(rows)("%s", async (_, steps, outcomes) => {
    const { queue } = await app.consumed({ consumer: { script_name }, retry_delay: 3_600, decide: () => steps });
    const { ids } = await queue.sendBatch(asMessages(["a", "b"]));
    const acknowledged = outcomes.filter((outcome) => outcome === ACKED).length;
    await countsReach(queue, { acknowledged, scheduled: 2 - acknowledged });

    const waiting = await listed(queue, "scheduled");
    const outcomeOf = (id) => {
      const retried = waiting.find(({ uuid }) => uuid.replaceAll("-", "") === id);
      return retried ? Math.round((retried.dueAt - Date.now()) / 3_600_000) : ACKED;
    };
    expect(ids.map(outcomeOf)).toEqual(outcomes);
  });
});
