const encoder = new TextEncoder();
const decoder = new TextDecoder();
const beyondAscii = /[^\0-\x7f]/;

export function byteLength(text: string): number {
  return beyondAscii.test(text) ? encoder.encode(text).length : text.length;
}

/** The longest run of whole characters that fits in `bytes`. */
export function cut(text: string, bytes: number): string {
  const buffer = new Uint8Array(bytes);
  return decoder.decode(buffer.subarray(0, encoder.encodeInto(text, buffer).written));
}

export function toBase64(text: string): string {
  return encoder.encode(text).toBase64();
}

export function randomHex(digits: number): string {
  return crypto.getRandomValues(new Uint8Array(digits / 2)).toHex();
}

export async function sha256(text: string): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", encoder.encode(text))).toHex();
}

/** Quotes a caller's text inside an error message, where it must stay short and inert. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
