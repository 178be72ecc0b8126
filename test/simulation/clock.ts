/** More turns of the microtask queue than any chain of promises in the server takes. */
const MICROTASKS = 60;

async function runMicrotasks() {
  for (let turn = 0; turn < MICROTASKS; turn++) await undefined;
}

/** Simulated time. It stands still unless it is moved, as a Worker's clock does between two I/Os. */
export class Clock {
  now = Date.UTC(2030, 0, 1);
  /** The latest time that it has shown, which is ahead of `now` after a step back. */
  latest = this.now;

  #timers = new Set<{ at: number; ring(): void }>();
  #nextTurn: (() => void)[] = [];

  /** Takes over all that the server knows of time and chance, so that a scenario always plays the same way. */
  install(seed: number) {
    let state = seed;
    const randomByte = () => {
      state = (Math.imul(state, 1664525) + 1013904223) | 0;
      return state >>> 24;
    };
    Date.now = () => this.now;
    crypto.getRandomValues = (bytes) => bytes.map(randomByte);
    globalThis.setTimeout = (ring, ms) => this.at(this.now + ms, ring);
    globalThis.clearTimeout = (timer) => this.cancel(timer);
    scheduler.wait = () => this.nextTurn();
  }

  at(at: number, ring: () => void) {
    const timer = { at, ring };
    this.#timers.add(timer);
    return timer;
  }

  cancel(timer) {
    this.#timers.delete(timer);
  }

  nextTurn() {
    return new Promise<void>((resolve) => this.#nextTurn.push(resolve));
  }

  /** Moves the time and rings nothing, so whatever it passes is late. */
  jump(ms: number) {
    this.now += ms;
    this.latest = Math.max(this.latest, this.now);
  }

  /** One turn of the event loop: each object makes at most one commit. Returns whether anything happened. */
  async turn() {
    await runMicrotasks();
    const due = [...this.#timers].filter(({ at }) => at <= this.now).sort((a, b) => a.at - b.at);
    const waiting = this.#nextTurn.splice(0);
    if (due.length + waiting.length === 0) return false;
    for (const timer of due) if (this.#timers.delete(timer)) timer.ring();
    for (const resume of waiting) resume();
    await runMicrotasks();
    return true;
  }

  /** Runs until nothing more can happen at this moment. */
  async settle() {
    for (let turns = 0; await this.turn(); turns++)
      if (turns > 5_000) throw new Error("The server never comes to rest");
  }

  /** Lets time pass, stopping on the dot for the first `stops` timers. */
  async pass(ms: number, stops: number) {
    const end = this.now + ms;
    await this.settle();
    for (let stop = 0; this.now < end; stop++) {
      const times = stop < stops ? [...this.#timers].map(({ at }) => at) : [];
      this.jump(Math.min(end, ...times) - this.now);
      await this.settle();
    }
  }
}
