// The differences between two sets of texts. Git compares copies of them, so no attribute or filter has a say.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gitBytes } from "./base-commit.js";

/** Lines that differ, with up to three that do not on each side. Lines count from 1, as in a unified diff. */
export interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  /** As a unified diff prints it, from its `@@` line to its last line end. */
  text: string;
}

export interface FileDiff {
  path: string;
  kind: "added" | "edited" | "removed" | "renamed";
  /** The path that a renamed file had. */
  from?: string;
  hunks: Hunk[];
}

const HUNK_HEAD = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** Room for the `@@` line of a part of a hunk. */
const HEAD_BYTES = 64;
/** Every choice that a user's git configuration could otherwise make. */
const DIFF_FLAGS = [
  ...["--no-index", "--no-color", "--no-prefix", "--text", "--find-renames", "-l5000"],
  ...["--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers"],
];

/** One entry for each path of `after`, and for each of `before` that is gone and was not renamed. Sorted by path. */
export async function diffTexts(
  before: ReadonlyMap<string, string>,
  after: ReadonlyMap<string, string>,
): Promise<FileDiff[]> {
  const paths = [...new Set([...before.keys(), ...after.keys()])].sort();
  const kindOf = (path: string): FileDiff["kind"] => {
    if (!before.has(path)) return "added";
    return after.has(path) ? "edited" : "removed";
  };
  const diffs = new Map(paths.map((path): [string, FileDiff] => [path, { path, kind: kindOf(path), hunks: [] }]));
  const patch = paths.length > 0 ? await patchOf(paths, { old: before, new: after }) : "";
  for (const section of patch.split(/(?<=^|\n)diff --git /).slice(1)) {
    const [head = "", ...hunks] = section.split(/(?<=\n)(?=@@ )/);
    const [, oldNumber, newNumber] = /\b(?:old|new)\/(\d+)\b.*\/(\d+)"?\n/.exec(head) ?? [];
    const from = paths[Number(oldNumber)] as string;
    const diff = diffs.get(paths[Number(newNumber)] as string) as FileDiff;
    diff.hunks = hunks.map(hunkOf);
    if (from === diff.path) continue;
    Object.assign(diff, { kind: "renamed", from });
    diffs.delete(from);
  }
  return [...diffs.values()];
}

/** The copies are named by number, so no file's name can be mistaken for a part of the patch. */
async function patchOf(paths: readonly string[], sides: Record<string, ReadonlyMap<string, string>>): Promise<string> {
  const scratch = await mkdtemp(join(tmpdir(), "troupe-diff-"));
  try {
    for (const [side, texts] of Object.entries(sides)) {
      await mkdir(join(scratch, side));
      for (const [number, path] of paths.entries()) {
        const text = texts.get(path);
        if (text !== undefined) await writeFile(join(scratch, side, String(number)), text.replaceAll("\r\n", "\n"));
      }
    }
    return (await gitBytes(scratch, ["diff", ...DIFF_FLAGS, "--", ...Object.keys(sides)])).toString();
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function hunkOf(text: string): Hunk {
  const [, oldStart, oldLines = 1, newStart, newLines = 1] = HUNK_HEAD.exec(text) ?? [];
  return {
    oldStart: Number(oldStart),
    oldLines: Number(oldLines),
    newStart: Number(newStart),
    newLines: Number(newLines),
    text,
  };
}

export function bytesOfHunks(hunks: readonly Hunk[]): number {
  return hunks.reduce((total, { text }) => total + Buffer.byteLength(text), 0);
}

/** The same lines, in hunks of at most `maxBytes`. A line that is longer than that goes on in the next hunk. */
export function cutHunk(hunk: Hunk, maxBytes: number): Hunk[] {
  if (Buffer.byteLength(hunk.text) <= maxBytes) return [hunk];
  const room = maxBytes - HEAD_BYTES;
  const parts: Hunk[] = [];
  const next = { old: hunk.oldStart, new: hunk.newStart };
  let usedBytes = Number.POSITIVE_INFINITY;
  for (const line of hunk.text.split("\n").slice(1, -1)) {
    const mark = line.charAt(0) || " ";
    const oldLines = mark === " " || mark === "-" ? 1 : 0;
    const newLines = mark === " " || mark === "+" ? 1 : 0;
    for (const stretch of stretchesOf(line.slice(1), room - 2)) {
      const bytes = Buffer.byteLength(stretch) + 2;
      if (usedBytes + bytes > room) {
        parts.push({ oldStart: next.old, oldLines: 0, newStart: next.new, newLines: 0, text: "" });
        usedBytes = 0;
      }
      const part = parts.at(-1) as Hunk;
      part.text += `${mark}${stretch}\n`;
      part.oldLines += oldLines;
      part.newLines += newLines;
      usedBytes += bytes;
    }
    next.old += oldLines;
    next.new += newLines;
  }
  return parts.map((part) => {
    const head = `@@ -${part.oldStart},${part.oldLines} +${part.newStart},${part.newLines} @@`;
    return { ...part, text: `${head}\n${part.text}` };
  });
}

function stretchesOf(line: string, maxBytes: number): string[] {
  if (Buffer.byteLength(line) <= maxBytes) return [line];
  const room = new Uint8Array(maxBytes);
  const stretches: string[] = [];
  for (let start = 0; start < line.length; ) {
    const { read } = new TextEncoder().encodeInto(line.slice(start), room);
    stretches.push(line.slice(start, start + read));
    start += read;
  }
  return stretches;
}
