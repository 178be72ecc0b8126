// What both ends of a webhook must agree on: https://www.standardwebhooks.com

export const SECRET_PREFIX = "whsec_";

const encoder = new TextEncoder();

/** Throws if `base64` is not base64. */
export const bytesOf = (base64: string) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));

export const secretBytes = (secret: string) => bytesOf(secret.trim().replace(SECRET_PREFIX, ""));

export function signingKey(secret: string): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", secretBytes(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
    "verify",
  ]);
}

export const signedContent = (id: string, timestamp: string, body: string) =>
  encoder.encode(`${id}.${timestamp}.${body}`);
