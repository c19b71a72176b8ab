import { counted } from "../contracts/format.js";
import { oneLine } from "../contracts/text.js";
import type { Inspected } from "./inspect.js";
import { languageOf } from "./paths.js";
import { type Guess, LOCK_FILE } from "./roles/guess.js";
import { whySetAside } from "./roles/select.js";
import { isReadable, type SourceFile, type SurveyOptions } from "./types.js";
import { type ListedFile, NAME_NOT_UTF8 } from "./walk.js";

const NAMED_FILES = 5;

/** A file as a survey gives it, before it is ranked. */
export function describeFile(
  found: Pick<ListedFile, "path"> & Partial<Inspected>,
  guess: Guess,
  parts: Pick<SourceFile, "symbols" | "imports">,
  options: SurveyOptions,
): SourceFile {
  const { path, state = "failed", reason, hash, bytes = 0, lines = 0 } = found;
  const file: SourceFile = {
    path,
    state,
    reason,
    role: guess.role,
    roleReason: guess.roleReason,
    ...(LOCK_FILE.test(path) && { lockFile: true }),
    language: languageOf(path),
    hash,
    bytes,
    lines,
    risk: 0,
    riskReasons: [],
    ...parts,
  };
  const setAside = isReadable(file) ? whySetAside(path, guess, options) : undefined;
  return setAside ? { ...file, state: "skipped", reason: setAside, setAside: true } : file;
}

/** What the user should know of names and contents that are not UTF-8. */
export function encodingNotices(files: readonly SourceFile[], isGarbled: (path: string) => unknown): string[] {
  const garbled = files.filter((file) => isReadable(file) && isGarbled(file.path));
  const misnamed = files.filter(({ reason }) => reason === NAME_NOT_UTF8);
  return [
    ...naming(garbled, "Not UTF-8, so characters outside ASCII may be read wrongly"),
    ...naming(misnamed, "Skipped until renamed, since the name is not UTF-8"),
  ];
}

function naming(files: readonly SourceFile[], lead: string): string[] {
  if (files.length === 0) return [];
  const names = files.slice(0, NAMED_FILES).map(({ path }) => oneLine(path));
  const rest = files.length > NAMED_FILES ? ` and ${counted(files.length - NAMED_FILES, "other")}` : "";
  return [`${lead}: ${names.join(", ")}${rest}.`];
}
