import { deflateRawSync, inflateRawSync } from "node:zlib";

/** Shorter JSON is not worth the time that compressing takes. */
const MIN_COMPRESSED_LENGTH = 2_000;
const COMPRESSED = "~";
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;

/** JSON as one line of text. Lowered code and summaries are many times the size of their source, and all are held at once. */
export function packed(json: string): string {
  if (json.length < MIN_COMPRESSED_LENGTH) return json;
  return COMPRESSED + deflateRawSync(json, { level: 1 }).toString("base64");
}

/** As `packed`, but each of the JSON's strings can still be found in the text, with its quotes. */
export function packedWithWords(json: string): string {
  if (json.length < MIN_COMPRESSED_LENGTH) return json;
  return `${[...new Set(json.match(JSON_STRING))].join(",")}\t${packed(json)}`;
}

export function unpacked(text: string): string {
  const body = text.slice(text.lastIndexOf("\t") + 1);
  return body.startsWith(COMPRESSED) ? inflateRawSync(Buffer.from(body.slice(1), "base64")).toString() : body;
}
