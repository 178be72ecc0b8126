import type { Channel, Open, System, Workload } from "../systems/system.ts";
import { type Cycle, cycle, rateOf } from "./cycle.ts";
import { options, size } from "./options.ts";
import { averageBytes } from "./payload.ts";
import { count, introduce, number, table, times } from "./report.ts";
import { scope } from "./scope.ts";
import { median } from "./stats.ts";

export interface Pace {
  warmUpSeconds: number;
  roundSeconds: number;
  rounds: number;
}

export const BRIEF: Pace = { warmUpSeconds: 1.5, roundSeconds: 1.5, rounds: 3 };
export const ONCE: Pace = { ...BRIEF, rounds: 1 };
/** V8 optimises a request's path only after thousands of requests, in Node and in workerd. */
export const THOROUGH: Pace = { warmUpSeconds: 6, roundSeconds: 2, rounds: 5 };

const MAX_ROUND_BYTES = 200_000_000;

export interface Case {
  system: System;
  workload: Workload;
}

/** Rates are messages a second, and the median of the rounds. */
export interface Result extends Case {
  messages: number;
  rate: number;
  sendRate: number;
  drainRate: number;
  slowest: number;
  fastest: number;
}

/** One case's queues, which it keeps from the warm-up to the last round. */
class Runner {
  readonly #cycles: Cycle[] = [];
  #sent = 0;
  /** Calls to each queue in a round. */
  #calls: number;

  constructor(
    readonly which: Case,
    readonly channels: Channel[],
  ) {
    this.#calls = size(which.workload.callers, Math.max(2, Math.ceil(32 / which.workload.batch))) / channels.length;
  }

  /** Also sizes the rounds, so that a slow system takes no longer than a fast one. */
  async warmUp({ warmUpSeconds, roundSeconds }: Pace): Promise<void> {
    let last: Cycle;
    let spentMs = 0;
    do {
      last = await this.#cycle();
      spentMs += last.fillMs + last.drainMs;
      this.#sizeFor(last, warmUpSeconds / 4);
    } while (spentMs < size(warmUpSeconds * 1000, 0));
    this.#sizeFor(last, roundSeconds);
  }

  async round(): Promise<void> {
    this.#cycles.push(await this.#cycle());
  }

  get result(): Result {
    const middle = (read: (cycle: Cycle) => number) => median(this.#cycles.map(read));
    return {
      ...this.which,
      messages: middle(({ messages }) => messages),
      rate: middle(rateOf),
      sendRate: middle(({ messages, fillMs }) => (1000 * messages) / fillMs),
      drainRate: middle(({ messages, drainMs }) => (1000 * messages) / drainMs),
      slowest: Math.min(...this.#cycles.map(rateOf)),
      fastest: Math.max(...this.#cycles.map(rateOf)),
    };
  }

  #sizeFor(last: Cycle, seconds: number): void {
    const { batch, bytes } = this.which.workload;
    const messages = Math.min(rateOf(last) * seconds, MAX_ROUND_BYTES / averageBytes(bytes));
    // Rounds only grow: in a small one, a consumer's start would count for too much, and make the next smaller still.
    if (!options.isQuick) this.#calls = Math.max(messages / batch / this.channels.length, this.#calls);
  }

  async #cycle(): Promise<Cycle> {
    const { system, workload } = this.which;
    const range = { from: this.#sent, count: Math.ceil(this.#calls) * workload.batch };
    this.#sent += range.count;
    return cycle(this.channels, range, workload).catch((cause) => {
      throw new Error(`${system.name}: ${cause.message}`, { cause });
    });
  }
}

export function start(system: System): Promise<Open> {
  introduce(system);
  return system.start();
}

/** Warms every case up, then runs them in turns, so that a slow spell of the machine hits all alike. */
export function compare<const Cases extends readonly Case[]>(cases: Cases, pace = BRIEF) {
  return scope(async () => {
    const servers = new Map<System, Open>();
    const runners: Runner[] = [];
    for (const [index, { system, workload }] of cases.entries()) {
      const open = servers.get(system) ?? (await start(system));
      servers.set(system, open);
      const { queues = 1, callers } = workload;
      const share = { ...workload, callers: Math.ceil(callers / queues) };
      const channels: Channel[] = [];
      while (channels.length < queues) channels.push(await open(`case-${index}-${channels.length}`, share));
      runners.push(new Runner({ system, workload }, channels));
    }
    for (const runner of runners) await runner.warmUp(pace);
    for (let round = 0; round < size(pace.rounds, 1); round++) for (const runner of runners) await runner.round();
    return runners.map(({ result }) => result) as { -readonly [Index in keyof Cases]: Result };
  });
}

/** Compares systems on one workload, and prints them beside the first. */
export async function race(systems: System[], workload: Workload, pace?: Pace): Promise<[Result, ...Result[]]> {
  const cases = systems.map((system) => ({ system, workload }));
  const results = (await compare(cases, pace)) as [Result, ...Result[]];
  table(
    ["System", "Syncs to disk", "Cycle/s", "Range", "Send/s", "Drain/s", "Messages", "First row ÷ this"],
    results.map(({ system, rate, slowest, fastest, sendRate, drainRate, messages }) => [
      system.name,
      system.syncs ? "yes" : "no",
      `**${number(rate)}**`,
      slowest === fastest ? "" : `${number(slowest)} to ${number(fastest)}`,
      ...[sendRate, drainRate].map((part) => (system.isPush ? "" : number(part))),
      count(messages),
      system === systems[0] ? "" : times(results[0].rate / rate),
    ]),
  );
  return results;
}

export function fastestOf(results: Result[], systems: System[]): Result {
  return results.filter(({ system }) => systems.includes(system)).reduce((a, b) => (b.rate > a.rate ? b : a));
}
