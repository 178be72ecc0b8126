import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { PassThrough, pipeline } from "node:stream";
import { BadLine, Failure } from "./failure.ts";
import { digits } from "./format.ts";

const READ_AHEAD_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const NOT_UTF8 = "is not valid UTF-8; save it as UTF-8";

/** It drops a byte-order mark. */
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Undefined for a pipe. */
export async function sizeOf(file: string): Promise<number | undefined> {
  const stats = file === "-" ? undefined : await stat(file).catch(() => undefined);
  return stats?.isFile() ? stats.size : undefined;
}

/** A pipe is read ahead, so that a quick source gives large chunks while a slow one gives each line at once. */
async function* readChunks(file: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const highWaterMark = (await sizeOf(file)) === undefined ? READ_AHEAD_BYTES : undefined;
  const source = file === "-" ? process.stdin : createReadStream(file);
  try {
    yield* pipeline(source, new PassThrough({ highWaterMark, signal }), () => {});
  } catch (error) {
    signal?.throwIfAborted();
    throw new Failure("input", `Cannot read ${file}: ${(error as Error).message}`);
  } finally {
    source.destroy();
  }
}

export async function readWhole(file: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of readChunks(file)) {
    size += chunk.length;
    if (size > maxBytes) throw new Failure("input", `The input is over the limit of ${digits(maxBytes)} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function toText(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw new Failure("input", `The input ${NOT_UTF8}`);
  }
}

export interface Line {
  number: number;
  /** Without its line ending. */
  text: string;
  bytes: number;
  /** How much of the input has been read, this line included. */
  offset: number;
}

interface LineOptions {
  maxBytes: number;
  /** Lines before this one are counted and not looked at. */
  from?: number;
  signal?: AbortSignal;
}

/** Yields the lines that are not blank, a chunk's worth at a time. Each is decoded only when it is asked for. */
export async function* readLines(file: string, options: LineOptions): AsyncGenerator<Iterable<Line>> {
  const { maxBytes, from = 1, signal } = options;
  let number = 0;
  let offset = 0;
  /** The start of a line that has not ended yet. */
  const pieces: Buffer[] = [];

  // The margin is for a byte-order mark and a line ending.
  const checkLength = (bytes: number, line: number) => {
    if (bytes > maxBytes + 5) throw new BadLine(line, `is over the limit of ${digits(maxBytes)} bytes`);
  };

  function* split(chunk: Buffer): Generator<Line> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      const piece = chunk.subarray(start, end);
      const bytes = pieces.length > 0 ? Buffer.concat([...pieces.splice(0), piece]) : piece;
      start = end + 1;
      offset += bytes.length + 1;
      if (++number < from) continue;
      checkLength(bytes.length, number);
      const text = decodeLine(bytes, number);
      if (text.trim() !== "") yield { number, text, bytes: bytes.length, offset };
    }
    if (number + 1 >= from) pieces.push(chunk.subarray(start));
    checkLength(
      pieces.reduce((sum, { length }) => sum + length, 0),
      number + 1,
    );
  }

  for await (const chunk of readChunks(file, signal)) yield split(chunk);
  yield split(Buffer.of(NEWLINE));
}

function decodeLine(bytes: Uint8Array, number: number): string {
  let text: string;
  try {
    text = decoder.decode(bytes);
  } catch {
    throw new BadLine(number, NOT_UTF8);
  }
  const end = text.indexOf("\r");
  if (end === -1) return text;
  if (text.slice(end).trim() !== "") throw new BadLine(number, "holds a CR with no LF; end lines with LF or CRLF");
  return text.slice(0, end);
}
