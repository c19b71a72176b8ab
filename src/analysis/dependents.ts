// The unchanged code that a review reads beside a change: what calls the changed functions, and what they call.
import { counted } from "../contracts/format.js";
import { APPLICATION_ROLES } from "../contracts/role.js";
import { escapeRegex, oneLine } from "../contracts/text.js";
import { bareName, type CodePlace, hasCallGraph, isTopLevel, ProgramIndex } from "../source/context/program.js";
import { isReadable, type SourceFile, type SourceFunction, type Survey } from "../source/index.js";
import { isCode } from "../source/paths.js";
import { readContent } from "../source/read.js";
import type { Change, ChangedFile } from "./change.js";
import { changedLinesOf, touches } from "./changed-lines.js";
import { usersOfDeleted } from "./deleted-files.js";

/** Of the files that use one changed file, only the riskiest so many are read. */
export const MAX_USERS_OF_CHANGED = 40;

/** An unchanged file that a change may break. */
export interface Dependent {
  /** The changed files that it uses. */
  uses: string[];
  /** Where it uses them. Absent if that is not known, and then all of it is read. */
  lines?: number[];
}

export interface ChangeReach {
  /** By path. */
  dependents: ReadonlyMap<string, Dependent>;
  /** For each changed file, the functions in unchanged files that its changed lines call. */
  callees: ReadonlyMap<string, SourceFunction[]>;
  notices: string[];
}

/** `removedNames` are by changed file. Translations, tests and the like have no dependents. */
export function reachOf(change: Change, survey: Survey, removedNames: ReadonlyMap<string, string[]>): ChangeReach {
  const search = new UseSearch(change, survey);
  const dependents = new Map<string, Dependent>();
  const callees = new Map<string, SourceFunction[]>();
  const notices: string[] = [];
  const add = (user: string, used: string, lines?: number[]): void => {
    const known = dependents.get(user) ?? { uses: [], lines: [] };
    dependents.set(user, {
      uses: [...new Set([...known.uses, used])],
      lines: known.lines && lines && [...known.lines, ...lines],
    });
  };

  const present = [...change.files.values()].filter(
    ({ kind, role }) => kind !== "removed" && APPLICATION_ROLES.includes(role),
  );
  for (const file of present) {
    const users = search.usersOf(file, removedNames.get(file.path) ?? []);
    for (const { path, lines } of users.slice(0, MAX_USERS_OF_CHANGED)) add(path, file.path, lines);
    if (users.length > MAX_USERS_OF_CHANGED)
      notices.push(
        `${counted(users.length, "file")} use what changed in ${oneLine(file.path)}. The ${MAX_USERS_OF_CHANGED} riskiest are read.`,
      );
    callees.set(file.path, search.calleesOf(file));
  }
  for (const { user, used } of usersOfDeleted(change, survey, search.unchanged)) add(user, used);
  return { dependents, callees, notices: [...notices, ...noGraphNotice(present, survey)] };
}

function noGraphNotice(changed: readonly ChangedFile[], survey: Survey): string[] {
  const program = ProgramIndex.of(survey);
  const without = changed.filter(({ path, role }) => role === "code" && !hasCallGraph(path));
  const languages = new Set(without.map(({ path }) => program.file(path)?.language).filter(isCode));
  if (languages.size === 0) return [];
  const names = [...languages].sort().join(", ");
  return [`There is no call graph for ${names}, so the review may miss callers and callees of the code that changed.`];
}

class UseSearch {
  /** Riskiest first. */
  readonly unchanged: SourceFile[];
  readonly #program: ProgramIndex;

  constructor(
    private readonly change: Change,
    private readonly survey: Survey,
  ) {
    this.#program = ProgramIndex.of(survey);
    this.unchanged = survey.files
      .filter((file) => isReadable(file) && !change.files.has(file.path) && !change.unshown.has(file.path))
      .sort((a, b) => b.risk - a.risk);
  }

  /** By the call graph. What it cannot follow, such as a constant or a method that is gone, is looked for by name. */
  usersOf(changed: ChangedFile, removedNames: readonly string[]): { path: string; lines?: number[] }[] {
    const imports = (file: SourceFile): boolean => file.imports.includes(changed.path);
    if (changed.role !== "code") return this.unchanged.filter(imports).map(({ path }) => ({ path }));

    const functions = this.#changedFunctions(changed);
    const calls = functions.flatMap((own) => this.#program.callersOf(own));
    const callSites = calls.map(({ function: { file }, line }): CodePlace => ({ file, line }));
    const called = new Set(
      functions.filter((own) => this.#isCalledFromElsewhere(own)).map(({ name }) => bareName(name)),
    );
    const unfollowed = this.#changedNames(changed).filter((name) => !called.has(name));
    // A method can be called through a value whose class the caller never imports.
    const extinct = removedNames.filter((name) => this.#program.definitionsOf(name).length === 0);
    const { language } = this.#program.file(changed.path) ?? {};
    const mayCall = (file: SourceFile): boolean => file.language === language || file.role === "template";
    const ofImporters = wordPattern([...unfollowed, ...removedNames]);
    const ofOthers = callPattern(extinct);

    return this.unchanged.flatMap((file) => {
      const pattern = imports(file) ? ofImporters : mayCall(file) ? ofOthers : undefined;
      const byGraph = callSites.filter((site) => site.file === file.path).map(({ line }) => line);
      const lines = [...byGraph, ...this.#linesMatching(file.path, pattern)];
      return lines.length > 0 ? { path: file.path, lines } : [];
    });
  }

  /** Those that the changed lines call come first. */
  calleesOf(changed: ChangedFile): SourceFunction[] {
    const added = new Set(changedLinesOf(changed.hunks).added);
    const calls = this.#changedFunctions(changed).flatMap((own) => this.#program.calleesOf(own));
    const outward = calls.filter((call) => !this.change.files.has(call.function.file));
    const ordered = outward.sort((a, b) => Number(added.has(b.line)) - Number(added.has(a.line)));
    return [...new Set(ordered.map((call) => call.function))];
  }

  #changedFunctions({ path, hunks }: ChangedFile): SourceFunction[] {
    const lines = changedLinesOf(hunks);
    return this.#program.functionsIn(path).filter((own) => !isTopLevel(own) && touches(lines, own));
  }

  /** A class counts only where the edit is in none of its members. */
  #changedNames({ path, hunks }: ChangedFile): string[] {
    const { added, afterRemoval } = changedLinesOf(hunks);
    const { symbols = [] } = this.#program.file(path) ?? {};
    const edits = [
      ...added.map((line) => ({ added: [line], afterRemoval: [] })),
      ...afterRemoval.map((line) => ({ added: [], afterRemoval: [line] })),
    ];
    const innermostFirst = symbols.toSorted((a, b) => a.endLine - a.line - (b.endLine - b.line));
    const touched = edits.flatMap((edit) => innermostFirst.find((symbol) => touches(edit, symbol)) ?? []);
    // Every user of a class names it, and most edits outside its methods are to comments or add a method.
    return [...new Set(touched.filter(({ kind }) => kind !== "class").map(({ name }) => bareName(name)))];
  }

  #isCalledFromElsewhere(own: SourceFunction): boolean {
    return this.#program.callersOf(own).some((call) => call.function.file !== own.file);
  }

  #linesMatching(path: string, pattern: RegExp | undefined): number[] {
    const text = pattern && readContent(this.survey.dir, path).text;
    if (!text || !pattern.test(text)) return [];
    return text.split("\n").flatMap((line, index) => (pattern.test(line) ? index + 1 : []));
  }
}

function wordPattern(names: readonly string[]): RegExp | undefined {
  return names.length > 0 ? new RegExp(String.raw`(?<!\w)(?:${names.map(escapeRegex).join("|")})(?!\w)`) : undefined;
}

/** A name as a member, or as a function that is called. */
function callPattern(names: readonly string[]): RegExp | undefined {
  const any = `(?:${names.map(escapeRegex).join("|")})`;
  return names.length > 0 ? new RegExp(String.raw`(?:\.|->|::)${any}(?!\w)|(?<!\w)${any}\(`) : undefined;
}
