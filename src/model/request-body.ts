import { SluiceError } from "./errors.ts";
import { limits, SECOND } from "./limits.ts";

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });
const DISCARD_BYTES = 32_000_000;

/** Counts the request bytes that one object holds. */
export class Intake {
  #held = 0;

  /** Runs `work`, and holds the bytes that it reserves until it ends. */
  async hold<T>(work: (reserve: (bytes: number) => void) => Promise<T>): Promise<T> {
    let reserved = 0;
    try {
      return await work((bytes) => {
        if (this.#held + bytes > limits.bufferedBytes) {
          throw new SluiceError(
            "overloaded",
            `Over ${limits.bufferedBytes} bytes of requests are waiting; try again shortly`,
          );
        }
        this.#held += bytes;
        reserved += bytes;
      });
    } finally {
      this.#held -= reserved;
    }
  }

  /** For a request that has arrived whole. */
  holding<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    return this.hold((reserve) => {
      reserve(bytes);
      return work();
    });
  }
}

interface ReadOptions {
  maxBytes?: number;
  reserve?: (bytes: number) => void;
}

/** Reads a JSON body as text, whatever its Content-Type. An empty one is `{}`. */
export async function readBody(request: Request, options: ReadOptions = {}): Promise<string> {
  const { maxBytes = limits.requestBytes, reserve } = options;
  let size = 0;
  const admit = (bytes: number) => {
    size += bytes;
    if (size > maxBytes) {
      throw new SluiceError(
        "request_too_large",
        `The request body is over ${maxBytes} bytes; send fewer messages at once`,
      );
    }
    reserve?.(bytes);
  };

  const declared = request.headers.get("content-length");
  if (declared !== null) admit(Number(declared));
  const bytes = await (declared === null ? readStream(request, admit) : request.arrayBuffer()).catch((thrown) => {
    throw thrown instanceof SluiceError ? thrown : new SluiceError("malformed", "The request body was cut short");
  });
  try {
    return decoder.decode(bytes).trim() || "{}";
  } catch {
    throw new SluiceError("malformed", "The request body is not valid UTF-8; save it as UTF-8");
  }
}

async function readStream(request: Request, admit: (bytes: number) => void): Promise<ArrayBuffer> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    admit(chunk.length);
    chunks.push(chunk);
  }
  return new Blob(chunks).arrayBuffer();
}

/** Reads what is left of a refused request, within bounds: a client that is cut off while writing never sees the refusal. */
export async function discardBody({ body }: Request): Promise<void> {
  if (!body || body.locked) return;
  const reader = body.getReader();
  const stop = () => reader.cancel().catch(() => {});
  const timer = setTimeout(stop, SECOND);
  try {
    for (let size = 0; size < DISCARD_BYTES; ) {
      const { done, value } = await reader.read();
      if (done) return;
      size += value.length;
    }
    await stop();
  } catch {
    // The client has left.
  } finally {
    clearTimeout(timer);
  }
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SluiceError("malformed", `The request body is not JSON: ${(error as Error).message}`);
  }
}
