import { createHash } from "node:crypto";

/** In hexadecimal. Stored keys, fingerprints and trust records are made of it, so it can never change. */
export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** A short hash, for keys and ids. */
export function digest(text: string): string {
  return sha256(text).slice(0, 24);
}
