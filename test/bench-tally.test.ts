import { expect, test } from "vitest";
import { arrivalOf, payloads } from "../bench/harness/payload.ts";
import { Tally } from "../bench/harness/tally.ts";

const range = { from: 10, count: 3 };
const [first, second, third, stranger] = payloads({ from: 10, count: 4 }, 256);

function checkAfter(...arrived) {
  const tally = new Tally(range, 256);
  for (const payload of arrived) tally.add(arrivalOf(payload));
  return () => tally.check();
}

test("the benchmark accepts its messages in any order", () => {
  expect(checkAfter(third, first, second)).not.toThrow();
});

test("the benchmark notices a message that is lost, repeated, changed or never sent", () => {
  expect(checkAfter(first, second)).toThrow("1 of 3 messages did not come back");
  expect(checkAfter(first, second, second)).toThrow("Message 11 came twice");
  expect(checkAfter(first, second, { ...third, text: "cut" })).toThrow("Message 12 came back changed");
  expect(checkAfter(first, second, stranger)).toThrow("Message 13 was not expected");
});

test.each([100, 256, 100_000])("a benchmark body of %i bytes is within a few bytes of that", (bytes) => {
  const [payload] = payloads({ from: 50_000, count: 1 }, bytes);
  expect(Math.abs(JSON.stringify(payload).length - bytes)).toBeLessThan(8);
});
