import { stringify } from "devalue";
import { fieldPath, toContent } from "../model/draft.ts";
import type { Content, ContentType } from "../model/message.ts";
import { toBase64 } from "../model/text.ts";

/** Stores a JavaScript value as one of the four content types. It throws a TypeError where Cloudflare's binding does. */
export function encodeBody(contentType: ContentType, value: unknown, index?: number): Content {
  const refuse = (problem: string) => new TypeError(`${fieldPath(index, "body")} ${problem}`);
  if (value === undefined) throw refuse("cannot be undefined");
  switch (contentType) {
    case "json":
      return toContent(contentType, JSON.stringify(value), index);
    case "v8":
      return toContent(contentType, toBase64(stringify(value)), index);
    case "text":
      if (typeof value !== "string") throw refuse('must be a string, since contentType is "text"');
      return toContent(contentType, value, index);
    case "bytes":
      if (!ArrayBuffer.isView(value)) throw refuse('must be an ArrayBufferView, since contentType is "bytes"');
      return toContent(contentType, new Uint8Array(value.buffer, value.byteOffset, value.byteLength).toBase64(), index);
  }
}

function isJson(value: unknown, ancestors: unknown[] = []): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null)
    return value === null || typeof value === "string" || typeof value === "boolean";
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return (
    isPlain && !ancestors.includes(value) && Object.values(value).every((item) => isJson(item, [...ancestors, value]))
  );
}

/** A native queue does not say what content type a body was sent as, so this takes the plainest that keeps it whole. */
export function encodeNative(value: unknown): Content {
  if (typeof value === "string" && value.isWellFormed()) return encodeBody("text", value);
  if (value instanceof ArrayBuffer) return encodeBody("bytes", new Uint8Array(value));
  return encodeBody(isJson(value) ? "json" : "v8", value);
}
