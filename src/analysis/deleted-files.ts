// Finds the files that used one which a change removes or renames.
import { posix } from "node:path";
import { APPLICATION_ROLES } from "../contracts/role.js";
import { escapeRegex } from "../contracts/text.js";
import type { SourceFile, Survey } from "../source/index.js";
import { readContent } from "../source/read.js";
import { roleByName } from "../source/roles/names.js";
import type { Change, ChangedFile } from "./change.js";

/** Of the files that name one which is gone, only the riskiest so many are read. */
export const MAX_USERS_OF_DELETED = 20;

/** Files that are imported by the name of their folder. */
const FOLDER_ENTRY = /^(index|__init__|mod)$/;
const DECLARATION = /^(?:(?:public|final|abstract) )*(?:func|class|module|interface|trait) +(\w{4,})/gm;
const IMPORT_WORD = String.raw`\b(?:import|from|require\w*|include\w*|use|using|extends|load|source)\b`;

/** For each removed or renamed file, those of the `unchanged` files that name it, in their order. */
export function usersOfDeleted(
  change: Change,
  survey: Survey,
  unchanged: readonly SourceFile[],
): { path: string; users: string[] }[] {
  const declaredNow = new Set(survey.files.flatMap(({ symbols }) => symbols.map(({ name }) => name)));
  const deletions = [...change.files.values()].flatMap((file) => deletionOf(file, declaredNow) ?? []);
  if (deletions.length === 0) return [];
  for (const file of unchanged) {
    const text = readContent(survey.dir, file.path).text ?? "";
    for (const deletion of deletions) if (deletion.isUsedBy(file, text)) deletion.users.push(file.path);
  }
  return deletions;
}

/** A path that is gone, because its file was removed or renamed. */
interface Deletion {
  /** The path under which the change lists it: for a renamed file, the new one. */
  path: string;
  users: string[];
  isUsedBy(file: SourceFile, text: string): boolean;
}

/** An import of a file that is gone resolves to nothing, so its users are found by the names that they write. */
function deletionOf({ path, from, kind, before }: ChangedFile, declaredNow: ReadonlySet<string>): Deletion | undefined {
  const gone = kind === "removed" ? path : from;
  if (gone === undefined || !APPLICATION_ROLES.includes(roleByName(gone).role)) return undefined;
  const { dir, base, name } = posix.parse(gone);
  const isEntry = FOLDER_ENTRY.test(name) && dir !== "";
  const stem = isEntry ? posix.basename(dir) : name;
  const folder = posix.basename(isEntry ? posix.dirname(dir) : dir) || ".";
  const declarations = kind === "removed" ? [...(before?.text ?? "").matchAll(DECLARATION)] : [];
  const declared = declarations.map(([, symbol = ""]) => symbol).filter((symbol) => !declaredNow.has(symbol));
  const word = (text: string): string => String.raw`(?<![\w-])${escapeRegex(text)}(?![\w-])`;
  const byName = [
    word(isEntry ? `${stem}/${base}` : base),
    String.raw`${escapeRegex(folder)}[./\\]${word(stem)}`,
    `${word(stem)}(?<=${IMPORT_WORD}.{0,200})`,
  ];
  const mention = new RegExp([...byName, ...declared.map(word)].join("|"));
  const names = [stem, ...declared];
  return {
    path,
    users: [],
    isUsedBy: ({ imports }, text) =>
      names.some((each) => text.includes(each)) &&
      mention.test(text) &&
      !imports.some((other) => !isEntry && posix.basename(other) === base),
  };
}
