import { createHash } from "node:crypto";
import { posix } from "node:path";
import { addTo } from "../contracts/data.js";
import { TroupeError } from "../contracts/errors.js";
import { oneLine } from "../contracts/text.js";
import { pathsByCalls } from "./call-layout.js";
import { numberedText } from "./numbered.js";
import { isReadable, type Piece, type Shard, type SourceFile, type Survey } from "./types.js";

export interface ShardOptions {
  /** The most that a shard's text may hold, line numbers and headings included. */
  maxBytes: number;
  /** Only these paths. */
  only?: Iterable<string>;
}

/** What stays together: one file, a folder's own files, or a whole subfolder. */
interface Unit {
  name: string;
  files: SourceFile[];
  bytes: number;
}

/** Room for " (piece 12 of 345)" and a line number repeated after a cut. */
const PIECE_BYTES = 48;
const MIN_PIECE_BYTES = 64;

/**
 * Puts every readable file in exactly one shard, or in several pieces if it is larger than one. A handler's file goes
 * with the files that it calls, and others go by folder. Riskiest first.
 */
export function shardsOf(survey: Survey, options: ShardOptions): Shard[] {
  return shardsByFolder(survey, options, pathsByCalls(survey));
}

/**
 * Keeps folders together. Cuts are chosen by the hash of a name, so an edit moves none outside the shard that it
 * overfills. Sessions of format 1 are resumed by this layout, so it must not change. `packedAs` gives a file another
 * path to be packed by.
 */
export function shardsByFolder(
  survey: Survey,
  { maxBytes, only }: ShardOptions,
  packedAs?: (path: string) => string,
): Shard[] {
  const pathOf = (file: SourceFile): string => packedAs?.(file.path) ?? file.path;
  const wanted = only && new Set(only);
  const shards: Shard[] = [];

  function pack(units: readonly Unit[]): void {
    const files = units.flatMap((unit) => unit.files);
    if (files.length === 0) return;
    if (sum(units) <= maxBytes) return void shards.push(shardOf(files, sum(units)));
    const ranks = units.map((unit, index) => (index ? createHash("sha1").update(unit.name).digest("hex") : ""));
    const cut = ranks.indexOf(ranks.toSorted().at(-1) ?? "");
    pack(units.slice(0, cut));
    pack(units.slice(cut));
  }

  function divide(folder: string, files: readonly SourceFile[]): void {
    const groups = new Map<string, SourceFile[]>([[folder, []]]);
    for (const file of files) {
      const path = pathOf(file);
      const name = path.slice(0, path.indexOf("/", folder.length) + 1) || folder;
      addTo(groups, name, file);
    }
    const small: Unit[] = [];
    for (const [name, members] of groups) {
      const unit = unitOf(name, members);
      if (unit.bytes <= maxBytes) small.push(unit);
      else if (name !== folder) divide(name, members);
      else pack(members.map((file) => unitOf(file.path, [file])));
    }
    pack(small);
  }

  const whole: SourceFile[] = [];
  for (const file of survey.files) {
    if (!isReadable(file) || (wanted && !wanted.has(file.path))) continue;
    if (textBytes(file) <= maxBytes) whole.push(file);
    else for (const shard of piecesOf(survey, file, maxBytes)) shards.push(shard);
  }
  if (packedAs) whole.sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
  divide("", whole);
  return inOrder(shards);
}

export function inOrder<Each extends Shard>(shards: readonly Each[]): Each[] {
  return shards.toSorted((a, b) => b.risk - a.risk || a.id.localeCompare(b.id, "en", { numeric: true }));
}

/** Whether one shard can hold these files whole. */
export function fitsIn(files: SourceFile[], maxBytes: number): boolean {
  return unitOf("", files).bytes <= maxBytes;
}

/** A shard's files under their names, with line numbers. Throws if one can no longer be read as it was surveyed. */
export function shardText(survey: Survey, { files, piece }: Shard): string {
  const sections = files.map((path) => {
    const text = numberedText(survey, path);
    if (!piece) return heading(path) + text;
    const lineStart = piece.start && text.lastIndexOf("\n", piece.start - 1) + 1;
    const number = lineStart < piece.start ? text.slice(lineStart, text.indexOf("\t", lineStart) + 1) : "";
    return heading(path, piece) + number + text.slice(piece.start, piece.end);
  });
  return sections.join("\n");
}

/** The first and the last line of a piece of a file. */
export function linesOfPiece(survey: Survey, path: string, { start, end }: Piece): { line: number; endLine: number } {
  const text = numberedText(survey, path);
  const lineAt = (offset: number): number =>
    Number.parseInt(text.slice(offset && text.lastIndexOf("\n", offset - 1) + 1), 10);
  return { line: lineAt(start), endLine: lineAt(end - 1) };
}

function piecesOf(survey: Survey, file: SourceFile, maxBytes: number): Shard[] {
  const overhead = Buffer.byteLength(heading(file.path)) + PIECE_BYTES;
  if (maxBytes - overhead < MIN_PIECE_BYTES)
    throw new TroupeError("config", `A shard of ${maxBytes} bytes is too small for any of ${oneLine(file.path)}.`);
  const text = numberedText(survey, file.path);
  const room = new Uint8Array(maxBytes - overhead);
  const spans: { start: number; end: number; bytes: number }[] = [];
  for (let start = 0; start < text.length; ) {
    // No more characters than bytes can fit. One more keeps a pair of surrogates whole.
    const ahead = text.slice(start, start + room.length + 1);
    const fits = ahead.slice(0, new TextEncoder().encodeInto(ahead, room).read);
    // Only a line that is longer than a shard is cut inside.
    const part = fits.slice(0, fits.lastIndexOf("\n") + 1) || fits;
    spans.push({ start, end: start + part.length, bytes: overhead + Buffer.byteLength(part) });
    start += part.length;
  }
  return spans.map(({ start, end, bytes }, at) => ({
    ...shardOf([file], bytes),
    id: `${file.path}#${at + 1}`,
    piece: { index: at + 1, count: spans.length, start, end },
  }));
}

function shardOf(files: readonly SourceFile[], bytes: number): Shard {
  const paths = files.map((file) => file.path);
  let folder = posix.dirname(paths[0] ?? "");
  while (folder !== "." && !paths.every((path) => path.startsWith(`${folder}/`))) folder = posix.dirname(folder);
  const risk = files.reduce((most, file) => Math.max(most, file.risk), 0);
  return { id: paths[0] ?? "", path: folder, files: paths, bytes, risk };
}

function heading(path: string, piece?: Piece): string {
  const name = /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
  return `=== ${name}${piece ? ` (piece ${piece.index} of ${piece.count})` : ""} ===\n`;
}

function textBytes({ path, bytes, lines }: SourceFile): number {
  return Buffer.byteLength(heading(path)) + bytes + lines * (String(lines).length + 1) + 2;
}

function unitOf(name: string, files: SourceFile[]): Unit {
  return { name, files, bytes: files.reduce((total, file) => total + textBytes(file), 0) };
}

function sum(units: readonly Unit[]): number {
  return units.reduce((total, unit) => total + unit.bytes, 0);
}
