import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Bytes as text: in UTF-16 if a byte-order mark says so, and otherwise in UTF-8. Bad bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}
