// The binary framing in which Bedrock streams. Each frame holds one event of the Messages API, or an exception.
import type { Framing } from "./events.js";

/** A frame opens with its length, its headers' length and a checksum, and closes with another checksum. */
const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const MAX_FRAME_BYTES = 32 * 1024 * 1024;
const STRING_HEADER = 7;

export const awsFrames: Framing = (onData) => {
  let pending: Buffer = Buffer.alloc(0);
  return {
    feed(chunk) {
      pending = Buffer.concat([pending, chunk]);
      while (pending.length >= PRELUDE_BYTES) {
        const length = pending.readUInt32BE(0);
        if (length < PRELUDE_BYTES + CHECKSUM_BYTES || length > MAX_FRAME_BYTES) throw new Error("This is no frame.");
        if (pending.length < length) return;
        const frame = pending.subarray(0, length - CHECKSUM_BYTES);
        pending = pending.subarray(length);
        onData(dataOf(frame));
      }
    },
  };
};

function dataOf(frame: Buffer): string {
  const payloadAt = PRELUDE_BYTES + frame.readUInt32BE(4);
  const headers = headersOf(frame.subarray(PRELUDE_BYTES, payloadAt));
  const payload = JSON.parse(frame.toString("utf8", payloadAt) || "{}") as { bytes?: string; message?: string };
  if (headers.get(":message-type") === "event") return Buffer.from(payload.bytes ?? "", "base64").toString();
  const type = headers.get(":exception-type") ?? headers.get(":error-code");
  return JSON.stringify({ type: "error", error: { type, message: payload.message ?? headers.get(":error-message") } });
}

/** Bedrock's headers are all strings, and reading ends at one that is not. */
function headersOf(bytes: Buffer): Map<string, string> {
  const headers = new Map<string, string>();
  for (let at = 0; at < bytes.length; ) {
    const typeAt = at + 1 + bytes.readUInt8(at);
    if (bytes.readUInt8(typeAt) !== STRING_HEADER) break;
    const valueAt = typeAt + 3;
    const end = valueAt + bytes.readUInt16BE(typeAt + 1);
    headers.set(bytes.toString("utf8", at + 1, typeAt), bytes.toString("utf8", valueAt, end));
    at = end;
  }
  return headers;
}
