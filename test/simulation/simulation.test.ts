import { expect, test } from "vitest";
import { rareScenarios } from "./rare.ts";
import { simulate } from "./simulator.ts";

test("the server agrees with the model through every kind of operation and fault", { timeout: 600_000 }, async () => {
  const { reached } = await simulate({ seed: 1, operations: 20_000, written: rareScenarios });
  expect(Object.entries(reached).filter(([, count]) => !(count > 0))).toEqual([]);
});
