import { expect, test } from "vitest";
import { check, History } from "./checker.ts";

const id = (seq) => String(seq).padStart(32, "0");

/** One batch of two is sent, and `story` tells the rest. Returns only the faults that were found. */
function faultsAfter(story, { isIdempotent = false, ...promises } = {}) {
  const history = new History();
  history.attempt(["p:0:0", "p:0:1"], isIdempotent);
  story(history, () => {
    history.deliver("p:0:0", id(1));
    history.deliver("p:0:1", id(2));
  });
  return Object.fromEntries(Object.entries(check(history, promises).faults).filter(([, found]) => found.length));
}

test("a confirmed message that never arrives is lost, and an unconfirmed one is not", () => {
  expect(faultsAfter((history) => history.confirm(["p:0:0", "p:0:1"]))).toEqual({ lost: ["p:0:0", "p:0:1"] });
  expect(faultsAfter(() => {})).toEqual({});
});

test("an unconfirmed publish is lost if only another bound queue got it", () => {
  const twin = new History();
  twin.deliver("p:0:0", id(1));
  expect(faultsAfter(() => {}, { twin })).toEqual({ lost: ["p:0:0"] });
});

test("a message that nobody sent is unexpected", () => {
  expect(faultsAfter((history) => history.deliver("q:0:0", id(1)))).toEqual({ unexpected: ["q:0:0"] });
});

test("half of a batch is torn, confirmed or not", () => {
  expect(faultsAfter((history) => history.deliver("p:0:0", id(1)))).toEqual({ torn: ["p:0:1"] });
});

test("a second copy is a fault unless the send was repeated with no Idempotency-Key", () => {
  const copied = (history, deliverBoth) => {
    deliverBoth();
    history.deliver("p:0:0", id(3));
  };
  const repeated = (isIdempotent) => (history, deliverBoth) => {
    history.attempt(["p:0:0", "p:0:1"], isIdempotent);
    copied(history, deliverBoth);
  };
  expect(faultsAfter(copied)).toEqual({ storedTwice: ["p:0:0"] });
  expect(faultsAfter(repeated(true), { isIdempotent: true })).toEqual({ storedTwice: ["p:0:0"] });
  expect(faultsAfter(repeated(false))).toEqual({});
});

test("a delivery is a fault if it was asked for after the ack was confirmed", () => {
  const faults = faultsAfter((history, deliverBoth) => {
    deliverBoth();
    const early = history.now();
    history.confirmAck(id(1));
    history.confirmAck(id(2));
    history.deliver("p:0:0", id(1), { askedAt: early });
    history.deliver("p:0:1", id(2));
  });
  expect(faults).toEqual({ afterAck: ["p:0:1"] });
});

test("order goes by how messages were stored, not by when they arrived", () => {
  const arriving = (first, second) => (history) => {
    history.deliver("p:0:1", id(first));
    history.deliver("p:0:0", id(second));
  };
  expect(faultsAfter(arriving(1, 2), { isOrdered: true })).toEqual({ outOfOrder: ["p:0:0"] });
  expect(faultsAfter(arriving(2, 1), { isOrdered: true })).toEqual({});
});

test("a group's messages must first arrive in turn, though one may come again", () => {
  const arriving = (indexes) => (history) => {
    for (const index of indexes) history.deliver(`p:0:${index}`, id(index), { group: "a" });
  };
  expect(faultsAfter(arriving([1, 0]))).toEqual({ outOfTurn: ["p:0:0"] });
  expect(faultsAfter(arriving([0, 1, 0]))).toEqual({});
});

test("redeliveries and unconfirmed arrivals are counted", () => {
  const history = new History();
  history.attempt(["p:0:0", "p:1:0", "p:2:0"]);
  history.confirm(["p:0:0"]);
  for (const batch of [0, 0, 1]) history.deliver(`p:${batch}:0`, id(batch));
  expect(check(history).counts).toEqual({ attempted: 3, confirmed: 1, delivered: 2, recovered: 1, duplicated: 1 });
});
