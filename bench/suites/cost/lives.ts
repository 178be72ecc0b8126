// What messages use from their send to the last alarm that they cause.
import { cycle } from "../../harness/cycle.ts";
import { size } from "../../harness/options.ts";
import { scope } from "../../harness/scope.ts";
import { repeat } from "../../harness/stats.ts";
import { per, type Usage } from "../../harness/usage.ts";
import { APP_QUEUE } from "../../systems/app.ts";
import { clientOf, openChannel } from "../../systems/sluice.ts";
import { STANDARD } from "../../systems/system.ts";
import type { Meter } from "./meter.ts";
import type { WayIn } from "./ways.ts";

export const CALLS_A_SECOND = 10;
/** As long as a queue waits between two reports to the Registry. */
const CALLS = size(5 * CALLS_A_SECOND, 1);

export interface Metered {
  wayIn: WayIn;
  batch: number;
  /** For each message. */
  usage: Usage;
}

export interface Lone extends Metered {
  untilAck: Usage;
}

/** On a sleeping queue, each batch is sent, delivered and acked before the next, so no two requests share a commit. */
function afterCalls<T>(meter: Meter, wayIn: WayIn, batch: number, calls: number, read: () => Promise<T>): Promise<T> {
  return scope(async () => {
    const workload = { ...STANDARD, batch, callers: 1, fields: wayIn.fields };
    const channel = await openChannel(wayIn.way(meter.app), meter.app, APP_QUEUE, workload);
    // What a queue writes only for its very first message is not part of a message's cost.
    await cycle([channel], { from: 0, count: 1 }, workload);
    await meter.reset();
    await repeat(calls, async (call) => {
      if (call > 0) await meter.pass(1000 / CALLS_A_SECOND);
      await cycle([channel], { from: 1 + call * batch, count: batch }, workload);
    });
    const result = await read();
    await clientOf(meter.app).queue(APP_QUEUE).delete();
    return result;
  });
}

export function loneMessage(meter: Meter, wayIn: WayIn): Promise<Lone> {
  const read = async () => ({ wayIn, batch: 1, untilAck: await meter.pass(0), usage: await meter.finish() });
  return afterCalls(meter, wayIn, 1, 1, read);
}

/** A long run of calls less a short one, which leaves out what starting and stopping cost. */
export async function steadyState(meter: Meter, wayIn: WayIn, batch: number): Promise<Metered> {
  const read = async () => {
    // In a steady stream, newer acknowledged messages push these out. They would not wait a day to expire.
    await clientOf(meter.app).queue(APP_QUEUE).purgeList("acknowledged");
    return meter.finish();
  };
  const short = await afterCalls(meter, wayIn, batch, 1, read);
  const long = await afterCalls(meter, wayIn, batch, 1 + CALLS, read);
  return { wayIn, batch, usage: per(CALLS * batch, long, short) };
}
