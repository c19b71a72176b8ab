import { isUtf8 } from "node:buffer";
import type { ContentPart } from "./content.js";
import { isMapping } from "./data.js";
import { decodeText } from "./decode.js";
import { encodeContent } from "./encode-content.js";
import { messageOf } from "./errors.js";
import { mediaTypeOf } from "./file-types.js";
import { formatBytes } from "./format.js";
import type { MessageBody } from "./message.js";

/** What the model is shown of a tool's return value: text and parts as they are, bytes as a file, the rest as JSON. */
export function resultBody(value: unknown): MessageBody {
  if (typeof value === "string") return { content: value };
  try {
    if (value instanceof Uint8Array || value instanceof ArrayBuffer) return bodyOfBytes(new Uint8Array(value));
    if (isFilePart(value)) return encodeContent([value]);
    if (isListOfParts(value)) return encodeContent(value);
  } catch (error) {
    throw new Error(`The tool ran, but its result cannot be shown. ${messageOf(error)}`);
  }
  try {
    return { content: JSON.stringify(value) ?? "" };
  } catch (error) {
    throw new Error(`The tool ran, but its result is not JSON: ${messageOf(error)}`);
  }
}

function bodyOfBytes(data: Uint8Array): MessageBody {
  const mediaType = mediaTypeOf(data);
  if (mediaType) return encodeContent([{ type: "file", mediaType, data }]);
  if (isUtf8(data) && !data.includes(0)) return { content: decodeText(data) };
  throw new Error(`Its ${formatBytes(data.length)} are not an image, a PDF or text.`);
}

/** Other data has a `type` too, as a folder's listing does, so a part is known by all its fields. */
function isFilePart(value: unknown): value is ContentPart {
  return isMapping(value) && value.type === "file" && "mediaType" in value && "data" in value;
}

function isTextPart(value: unknown): value is ContentPart {
  return isMapping(value) && value.type === "text" && typeof value.text === "string" && Object.keys(value).length === 2;
}

function isListOfParts(value: unknown): value is ContentPart[] {
  return Array.isArray(value) && value.length > 0 && (value.some(isFilePart) || value.every(isTextPart));
}
