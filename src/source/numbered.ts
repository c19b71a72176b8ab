import { statSync } from "node:fs";
import { join } from "node:path";
import { TroupeError } from "../contracts/errors.js";
import { oneLine } from "../contracts/text.js";
import { readContent } from "./read.js";
import type { Survey } from "./types.js";

interface Remembered {
  hashes: ReadonlyMap<string, string | undefined>;
  /** The pieces of a large file are asked for one after another, and each would otherwise cost the whole file. */
  last?: { stamp: string; text: string };
}

const remembered = new WeakMap<Survey, Remembered>();

/** A file's text with a number before each line. Throws if it is no longer as it was surveyed. */
export function numberedText(survey: Survey, path: string): string {
  const known = remembered.get(survey) ?? { hashes: new Map(survey.files.map((file) => [file.path, file.hash])) };
  remembered.set(survey, known);
  const stats = statSync(join(survey.dir, path), { bigint: true, throwIfNoEntry: false });
  const stamp = [path, stats?.ino, stats?.size, stats?.ctimeNs].join(" ");
  if (known.last?.stamp === stamp) return known.last.text;

  const { text, hash, reason } = readContent(survey.dir, path);
  if (text === undefined || hash !== known.hashes.get(path))
    throw new TroupeError("config", `${oneLine(path)} changed during the run${reason ? ` (${reason})` : ""}.`);
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  known.last = { stamp, text: lines.map((line, index) => `${index + 1}\t${line}\n`).join("") };
  return known.last.text;
}
