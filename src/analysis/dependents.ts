// The unchanged code that a review reads beside a change: what calls the changed functions, and what they call.
import { groupBy } from "../contracts/data.js";
import { counted } from "../contracts/format.js";
import { APPLICATION_ROLES } from "../contracts/role.js";
import { escapeRegex, oneLine } from "../contracts/text.js";
import { bareName, type CodePlace, hasCallGraph, isTopLevel, ProgramIndex } from "../source/context/program.js";
import { distancesFrom } from "../source/graph.js";
import { isReadable, type SourceFile, type SourceFunction, type Survey } from "../source/index.js";
import { packOf } from "../source/packs/index.js";
import { isCode } from "../source/paths.js";
import { readContent } from "../source/read.js";
import type { Change, ChangedFile } from "./change.js";
import { changedLinesOf, touches } from "./changed-lines.js";
import { MAX_USERS_OF_DELETED, usersOfDeleted } from "./deleted-files.js";

/** Of the files that use one changed file, only the riskiest so many are read. */
const MAX_USERS_OF_CHANGED = 40;
/** Of the files that only may use it, so many. A common name such as `get` would bring in the whole repository. */
export const MAX_POSSIBLE_USERS = 10;
const MAX_NAMES_IN_NOTICE = 5;
/** Constructors are called by the name of their class. */
const CONSTRUCTOR = /^(constructor|initialize|__construct|__init__)$/;

/** An unchanged file, and the lines at which it uses a changed one, if they are known. */
interface FileUse {
  path: string;
  lines?: number[];
}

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
    const removed = removedNames.get(file.path) ?? [];
    const users = search.usersOf(file, removed);
    for (const { path, lines } of users.slice(0, MAX_USERS_OF_CHANGED)) add(path, file.path, lines);
    notices.push(...limitNotice(file.path, users.length, MAX_USERS_OF_CHANGED));

    const possible = search.possibleUsersOf(file, removed);
    const isUser = new Set(users.map(({ path }) => path));
    const unread = possible.filter(({ path }) => !isUser.has(path)).slice(MAX_POSSIBLE_USERS);
    const pastLimit = new Set([...users.slice(MAX_USERS_OF_CHANGED), ...unread].map(({ path }) => path));
    for (const { path, lines } of possible) if (!pastLimit.has(path)) add(path, file.path, lines);
    if (unread.length > 0) notices.push(unreadCallersNotice(file.path, unread));

    callees.set(file.path, search.calleesOf(file));
  }
  for (const { path, users } of usersOfDeleted(change, survey, search.unchanged)) {
    for (const user of users.slice(0, MAX_USERS_OF_DELETED)) add(user, path);
    notices.push(...limitNotice(path, users.length, MAX_USERS_OF_DELETED));
  }
  return { dependents, callees, notices: [...notices, ...noGraphNotice(present, survey)] };
}

function limitNotice(changed: string, users: number, limit: number): string[] {
  if (users <= limit) return [];
  return [`${counted(users, "file")} use what changed in ${oneLine(changed)}. The ${limit} riskiest are read.`];
}

function unreadCallersNotice(changed: string, unread: readonly FileUse[]): string {
  const named = unread.slice(0, MAX_NAMES_IN_NOTICE).map(({ path }) => path);
  const more = unread.length > named.length ? ", and more" : "";
  return oneLine(
    `The review may miss callers of ${changed}. A method that changed there has the name of one that is called, ` +
      `on a value of unknown class, in ${counted(unread.length, "more file")}: ${named.join(", ")}${more}.`,
  );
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
  /** The import graph with its edges reversed: each file's `imports` are the files that import it. */
  readonly #importers: Pick<SourceFile, "path" | "imports">[];
  readonly #texts = new Map<string, string>();

  constructor(
    private readonly change: Change,
    private readonly survey: Survey,
  ) {
    this.#program = ProgramIndex.of(survey);
    this.unchanged = survey.files
      .filter((file) => isReadable(file) && !change.files.has(file.path) && !change.unshown.has(file.path))
      .sort((a, b) => b.risk - a.risk);
    const edges = survey.files.flatMap(({ path, imports }) => imports.map((imported) => ({ path, imported })));
    this.#importers = [...groupBy(edges, ({ imported }) => imported)].map(([imported, importers]) => ({
      path: imported,
      imports: importers.map(({ path }) => path),
    }));
  }

  /** By the call graph. What it cannot follow, such as a constant or a method that is gone, is looked for by name. */
  usersOf(changed: ChangedFile, removedNames: readonly string[]): FileUse[] {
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
    const ofImporters = wordPattern([...unfollowed, ...removedNames]);
    const ofOthers = callPattern(extinct);

    return this.unchanged.flatMap((file) => {
      let pattern: RegExp | undefined;
      if (imports(file)) pattern = ofImporters;
      else if (this.#mayCall(file, changed)) pattern = ofOthers;
      const byGraph = callSites.filter((site) => site.file === file.path).map(({ line }) => line);
      const lines = [...byGraph, ...this.#linesMatching(file.path, pattern)];
      return lines.length > 0 ? { path: file.path, lines } : [];
    });
  }

  /**
   * The files that call a method with the name of a changed or removed one, where the call graph cannot tell whose
   * method that is. Those nearest by imports come first.
   */
  possibleUsersOf(changed: ChangedFile, removedNames: readonly string[]): FileUse[] {
    if (changed.role !== "code") return [];
    const methods = this.#changedFunctions(changed).filter(({ name }) => name !== bareName(name));
    const names = new Set([...methods.map(({ name }) => bareName(name)), ...removedNames]);
    const candidates = this.unchanged.filter(
      (file) => APPLICATION_ROLES.includes(file.role) && this.#mayCall(file, changed),
    );
    const calls = [...names]
      .filter((name) => !CONSTRUCTOR.test(name))
      .map((name) => ({ name, pattern: memberPattern(name) }));
    const uses = candidates.flatMap(({ path }) => {
      const lines = calls.flatMap(({ name, pattern }) =>
        this.#linesMatching(path, pattern).filter((line) => !this.#isSettled({ file: path, line }, name)),
      );
      return lines.length > 0 ? { path, lines } : [];
    });
    const distances = distancesFrom([changed.path], this.#importers);
    const distanceOf = ({ path }: FileUse): number => distances.get(path) ?? distances.size;
    return uses.sort((a, b) => distanceOf(a) - distanceOf(b));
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

  #mayCall(file: SourceFile, changed: ChangedFile): boolean {
    const pack = packOf(changed.path);
    const isSameLanguage = pack
      ? packOf(file.path) === pack
      : file.language === this.#program.file(changed.path)?.language;
    return isSameLanguage || file.role === "template";
  }

  /** Whether the call graph knows which function is called by this name on this line. */
  #isSettled({ file, line }: CodePlace, name: string): boolean {
    // Where one method alone has a name, the graph guesses that it is the one called, though a removed one may be meant.
    if (this.#program.definitionsOf(name).length < 2) return false;
    const calls = this.#program.functionsIn(file).flatMap((own) => own.calls);
    return calls.some((call) => call.line === line && bareName(this.survey.functions[call.to]?.name ?? "") === name);
  }

  #linesMatching(path: string, pattern: RegExp | undefined): number[] {
    if (!pattern) return [];
    const text = this.#texts.get(path) ?? readContent(this.survey.dir, path).text ?? "";
    this.#texts.set(path, text);
    if (!pattern.test(text)) return [];
    return text.split("\n").flatMap((line, index) => (pattern.test(line) ? index + 1 : []));
  }
}

function wordPattern(names: readonly string[]): RegExp | undefined {
  return names.length > 0 ? new RegExp(String.raw`(?<!\w)(?:${names.map(escapeRegex).join("|")})(?!\w)`) : undefined;
}

function memberPattern(name: string): RegExp {
  return new RegExp(String.raw`(?:\.|->|::)${escapeRegex(name)}(?!\w)`);
}

/** A name as a member, or as a function that is called. */
function callPattern(names: readonly string[]): RegExp | undefined {
  const any = `(?:${names.map(escapeRegex).join("|")})`;
  return names.length > 0 ? new RegExp(String.raw`(?:\.|->|::)${any}(?!\w)|(?<!\w)${any}\(`) : undefined;
}
