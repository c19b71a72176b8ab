import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Compressed bytes are about one tenth control characters, and text has next to none. */
const BINARY_CONTROL_SHARE = 0.05;

/** Bytes as text: in UTF-16 if a byte-order mark says so, and otherwise in UTF-8. Bad bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}

/** The same for bytes that come in parts, given the first. A `fatal` one throws on bad bytes. */
export function decoderFor(
  firstPart: Uint8Array,
  { fatal = false }: { fatal?: boolean } = {},
): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(firstPart) ?? "utf-8", { fatal });
}

/** A NUL alone does not make a file binary, since source code may hold one in a comment and still run. */
export function looksBinary(text: string): boolean {
  if (!text.includes("\0")) return false;
  const controls = text.match(/[^\P{Cc}\s]/gu) ?? [];
  return controls.length > text.length * BINARY_CONTROL_SHARE;
}
