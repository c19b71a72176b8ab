// The kinds of file that models take: how to tell them apart, and about how many tokens one costs.
import { inflateSync } from "node:zlib";
import { imageMeta } from "image-meta";

export const MEDIA_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"] as const;

export type MediaType = (typeof MEDIA_TYPES)[number];

/** How many of a file's first bytes tell its type. */
const SIGNATURE_BYTES = 12;

/** Tested against those bytes in hexadecimal. */
const SIGNATURES: Record<MediaType, RegExp> = {
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
  "application/pdf": /^255044462d/,
};

/** Services scale a large image down, and some charge a flat amount for a small one. */
const IMAGE = { pixelsPerToken: 750, leastTokens: 400, mostTokens: 4800 };
/** A page is read both as text and as a picture. `bytesPerPage` is for a PDF whose pages cannot be counted. */
const PDF = { tokensPerPage: 2000, bytesPerPage: 50_000, mostUnpackedBytes: 64 * 1024 * 1024 };

export function isMediaType(name: string): name is MediaType {
  return Object.hasOwn(SIGNATURES, name);
}

/** The type that a file's first bytes show, if it is one that models take. */
export function mediaTypeOf(bytes: Uint8Array): MediaType | undefined {
  const start = Buffer.from(bytes.subarray(0, SIGNATURE_BYTES)).toString("hex");
  return MEDIA_TYPES.find((type) => SIGNATURES[type].test(start));
}

export function estimateFileTokens(mediaType: MediaType, bytes: Buffer): number {
  if (mediaType === "application/pdf")
    return PDF.tokensPerPage * (pagesOf(bytes) || Math.ceil(bytes.length / PDF.bytesPerPage));
  const tokens = Math.ceil(pixelsOf(bytes) / IMAGE.pixelsPerToken);
  return Math.min(Math.max(tokens, IMAGE.leastTokens), IMAGE.mostTokens);
}

/** An image whose header cannot be read is taken to be as large as can be. */
function pixelsOf(bytes: Buffer): number {
  try {
    const { width = 0, height = 0 } = mediaTypeOf(bytes) ? imageMeta(bytes) : {};
    return width * height || Number.POSITIVE_INFINITY;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** Each page is an object of the type `/Page`. It stands in the file itself, or in a compressed stream of objects. */
function pagesOf(bytes: Buffer): number {
  const countIn = (text: string): number => text.match(/\/Type\s*\/Page\b/g)?.length ?? 0;
  const source = bytes.toString("latin1");
  let pages = countIn(source);
  let room = PDF.mostUnpackedBytes;
  for (const header of source.matchAll(/\/ObjStm\b.{0,512}?stream\r?\n/gs)) {
    try {
      const objects = inflateSync(bytes.subarray(header.index + header[0].length), { maxOutputLength: room });
      room -= objects.length;
      pages += countIn(objects.toString("latin1"));
    } catch {
      // It is encrypted, damaged or too large, and so are the streams after it.
      break;
    }
  }
  return pages;
}
