import { type Arrival, type BodySize, type Range, textLengthAt } from "./payload.ts";

/** Checks that each message of a range comes back once and whole, and that nothing else does. */
export class Tally {
  /** Resolves with the last arrival, so that a consumer knows when to stop. */
  readonly complete: Promise<void>;
  /** From send to receipt, in the range's order. */
  readonly latenciesMs: Float64Array;

  readonly #seen: Uint8Array;
  #arrivals = 0;
  #fault?: string;
  #finish = () => {};

  constructor(
    readonly range: Range,
    readonly bytes: BodySize,
  ) {
    this.#seen = new Uint8Array(range.count);
    this.latenciesMs = new Float64Array(range.count);
    this.complete = new Promise((resolve) => {
      this.#finish = resolve;
    });
  }

  get missing(): number {
    return this.range.count - this.#arrivals;
  }

  /** Never throws: a handler that did would only get its message again. */
  add({ index, textLength, latencyMs }: Arrival): void {
    const offset = index - this.range.from;
    if (this.#seen[offset] === undefined) this.#fault ??= `Message ${index} was not expected`;
    else if (this.#seen[offset]) this.#fault ??= `Message ${index} came twice`;
    else if (textLength !== textLengthAt(index, this.bytes)) this.#fault ??= `Message ${index} came back changed`;
    this.#seen[offset] = 1;
    this.latenciesMs[offset] = latencyMs;
    if (++this.#arrivals === this.range.count) this.#finish();
  }

  check(): void {
    if (this.#fault) throw new Error(this.#fault);
    if (this.missing > 0) throw new Error(`${this.missing} of ${this.range.count} messages did not come back`);
  }
}
