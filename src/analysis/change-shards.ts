// A change as a model reads it: `repo.changes` and `repo.hunks`.
import { digest } from "../contracts/hash.js";
import { APPLICATION_ROLES } from "../contracts/role.js";
import { Excerpts } from "../source/context/excerpts.js";
import { isReadable, type Shard, type SourceFile, type Survey, shardText } from "../source/index.js";
import { roleByName } from "../source/roles/names.js";
import { shardsByFolder } from "../source/shards.js";
import type { Item } from "../swarm/inputs.js";
import { withHiddenFields } from "../swarm/template.js";
import type { Change, ChangedFile } from "./change.js";
import { changedLinesOf, leadsOfChange } from "./changed-lines.js";
import type { ChangeReach } from "./dependents.js";
import { bytesOfHunks, cutHunk, type Hunk } from "./hunks.js";
import { changeGuide, GUIDE_SHARE } from "./shard-guide.js";

/** The most that `repo.hunks` inserts, and that a shard holds of the hunks which its unchanged files depend on. */
export const MAX_CONTEXT_BYTES = 24 * 1024;
/** What is shown of a removed file that was no part of the application. */
export const MAX_REMOVED_EXCERPT_BYTES = 2 * 1024;
/** Hunks are cut to this share of a shard, so that they pack well. */
const HUNK_SHARE = 1 / 8;
/** The same for the functions that one changed file calls, and for those of one unchanged file that use the change. */
const CALLEES_SHARE = 1 / 8;
const CALLERS_SHARE = 1 / 4;
const MAX_NAMED_FILES = 100;
const NO_TEXT = "(The hunks above are all that is shown.)";

/** What one task reads of one file. */
interface Part {
  path: string;
  hunks: readonly Hunk[];
  /** The file as it is now, or a piece of it. */
  text?: Shard;
  /** Of an unchanged file, the functions that use the change. Of a changed one, those elsewhere that it calls. */
  excerpts?: string;
  /** Counted from 1, if the file has several parts. */
  piece?: number;
  pieces?: number;
}

export class ChangeShards {
  readonly #surveyed: ReadonlyMap<string, SourceFile>;
  readonly #hunks = new Map<string, Hunk[]>();
  #leads: ReturnType<typeof leadsOfChange> | undefined;

  /** `maxBytes` bounds a task's hunks, and its text. */
  constructor(
    private readonly change: Change,
    private readonly reach: ChangeReach,
    private readonly survey: Survey,
    private readonly maxBytes: number,
  ) {
    this.#surveyed = new Map(survey.files.map((file) => [file.path, file]));
    for (const file of change.files.values()) this.#hunks.set(file.path, this.#cut(file));
  }

  /** Every hunk is in exactly one item. Those with changed files come first, the riskiest at their head. */
  items(): Item[] {
    const small = new Map<string, Part>();
    const groups: Part[][] = [];
    for (const path of [...this.change.files.keys(), ...this.reach.dependents.keys()].sort()) {
      for (const part of this.#partsOf(path)) {
        if (part.piece || this.#bytesOf(part) > this.maxBytes * (1 - HUNK_SHARE)) groups.push([part]);
        else small.set(path, part);
      }
    }
    // They are packed as files of their size would be, so that one more edit moves few of them to another task.
    // A caller goes with the changed file that it uses.
    const files = [...small.values()].map((part) => standIn(part.path, this.#bytesOf(part)));
    const packedAs = (path: string): string => {
      const [used] = this.#usedBy(path);
      return used ? `${used}/${path}` : `${path}/`;
    };
    for (const shard of shardsByFolder({ ...this.survey, files }, { maxBytes: this.maxBytes }, packedAs))
      groups.push(shard.files.map((path) => small.get(path) as Part));
    const urgencyOf = (parts: Part[]): number => Math.max(...parts.map(({ path }) => this.#urgencyOf(path)));
    return groups.sort((a, b) => urgencyOf(b) - urgencyOf(a)).map((parts) => this.#itemOf(parts));
  }

  /** The application's hunks, as far as they fit, and the names of the other files. Those nearest to `place` go first. */
  hunksNear(place: { file?: unknown; line?: unknown }): string {
    const own = String(place.file);
    const used = this.reach.dependents.get(own)?.uses ?? this.#surveyed.get(own)?.imports ?? [];
    const nearnessOf = ({ path }: ChangedFile): number => {
      if (path === own) return 2;
      return used.includes(path) || this.#surveyed.get(path)?.imports.includes(own) ? 1 : 0;
    };
    const files = [...this.change.files.values()].sort(
      (a, b) => nearnessOf(b) - nearnessOf(a) || this.#urgencyOf(b.path) - this.#urgencyOf(a.path),
    );
    const wanted = (file: ChangedFile): boolean => nearnessOf(file) > 0 || APPLICATION_ROLES.includes(file.role);
    return this.#excerpt(files, wanted, ({ path }) => (path === own ? Number(place.line) || 0 : 0));
  }

  #cut({ kind, role, hunks }: ChangedFile): Hunk[] {
    const cut = (maxBytes: number): Hunk[] => hunks.flatMap((hunk) => cutHunk(hunk, maxBytes));
    const hunkBytes = Math.max(256, Math.floor(this.maxBytes * HUNK_SHARE));
    const isExcerpt = kind === "removed" && !APPLICATION_ROLES.includes(role);
    return isExcerpt ? cut(Math.min(hunkBytes, MAX_REMOVED_EXCERPT_BYTES)).slice(0, 1) : cut(hunkBytes);
  }

  /** The application's changed files come first, then other changed files, then unchanged ones. Risk orders each tier. */
  #urgencyOf(path: string): number {
    const changed = this.change.files.get(path);
    const tier = changed ? 1 + Number(APPLICATION_ROLES.includes(changed.role)) : 0;
    return tier * 1000 + (this.#surveyed.get(path)?.risk ?? 0);
  }

  #partsOf(path: string): Part[] {
    const callers = this.#callersIn(path);
    if (callers) return [{ path, hunks: [], excerpts: callers }];
    const [first, ...rest] = this.#wholeParts(path);
    return first ? [{ ...first, excerpts: this.#calleesOf(path) }, ...rest] : [];
  }

  /** Nothing if the file is to be read whole, because its uses are not known or are too many to show apart. */
  #callersIn(file: string): string | undefined {
    const { lines = [] } = this.reach.dependents.get(file) ?? {};
    const excerpts = new Excerpts(this.survey, this.maxBytes * CALLERS_SHARE);
    const allFit = lines.every((line) => excerpts.addAround({ file, line }, "unchanged, uses the change"));
    return allFit ? excerpts.text() : undefined;
  }

  #calleesOf(path: string): string {
    const excerpts = new Excerpts(this.survey, this.maxBytes * CALLEES_SHARE);
    for (const callee of this.reach.callees.get(path) ?? [])
      excerpts.addDefinition(callee, `${callee.name}, unchanged, called by the change`);
    return excerpts.text();
  }

  #usedBy(path: string): readonly string[] {
    return this.reach.dependents.get(path)?.uses ?? [];
  }

  #wholeParts(path: string): Part[] {
    const changed = this.change.files.get(path);
    const file = this.#surveyed.get(path);
    // What a rename brings into the application has not been read as a part of it.
    const isMovedIn = changed?.from !== undefined && !APPLICATION_ROLES.includes(roleByName(changed.from).role);
    const isWhole = file && isReadable(file) && (!changed || (changed.after && (file.role === "code" || isMovedIn)));
    const texts = isWhole ? shardsByFolder({ ...this.survey, files: [file] }, { maxBytes: this.maxBytes }) : [];
    const hunks = this.#hunks.get(path) ?? [];
    let parts: Part[];
    if (texts.length === 0) parts = this.#spread(path, hunks);
    else if (!changed || changed.kind === "added") parts = texts.map((text) => ({ path, hunks: [], text }));
    else if (texts.length === 1 || hunks.length === 0 || isMovedIn)
      parts = texts.flatMap((text, at) => this.#spread(path, at === 0 ? hunks : [], text));
    else parts = this.#touchedPieces(path, hunks, texts);
    return parts.length > 1 ? parts.map((part, at) => ({ ...part, piece: at + 1, pieces: parts.length })) : parts;
  }

  /** Of a file that is larger than a shard, the pieces in which a hunk begins. */
  #touchedPieces(path: string, hunks: readonly Hunk[], pieces: readonly Shard[]): Part[] {
    const starts = pieces.map((piece) => Number(/\n(\d+)\t/.exec(shardText(this.survey, piece))?.[1]));
    const pieceOf = ({ newStart, newLines }: Hunk): number =>
      starts.findLastIndex((start, at) => at === 0 || start <= newStart + Math.min(newLines, 3));
    return pieces.flatMap((piece, at) => {
      const own = hunks.filter((hunk) => pieceOf(hunk) === at);
      return own.length > 0 ? this.#spread(path, own, piece) : [];
    });
  }

  /** As many parts as the hunks need, and at least one. The first has the text. */
  #spread(path: string, hunks: readonly Hunk[], text?: Shard): Part[] {
    let group: Hunk[] = [];
    const parts: Part[] = [{ path, hunks: group, text }];
    for (const hunk of hunks) {
      if (bytesOfHunks([...group, hunk]) > this.maxBytes) {
        group = [];
        parts.push({ path, hunks: group });
      }
      group.push(hunk);
    }
    return parts;
  }

  #bytesOf({ path, hunks, text, excerpts = "" }: Part): number {
    return Buffer.byteLength(this.#heading(path) + excerpts) + bytesOfHunks(hunks) + (text?.bytes ?? 0);
  }

  #itemOf(parts: readonly Part[]): Item {
    const files = parts.map(({ path }) => path);
    const { path: first, piece, pieces } = parts[0] as Part;
    const others = files.length > 1 ? ` and ${files.length - 1} more` : "";
    const usedPaths = new Set(files.flatMap((path) => this.#usedBy(path)));
    const used = [...usedPaths].flatMap((path) => (files.includes(path) ? [] : (this.change.files.get(path) ?? [])));
    return {
      place: piece ? `${first}#${piece}` : first,
      label: piece ? `${first} (piece ${piece} of ${pieces})` : `${first}${others}`,
      brief: { files, ...(piece && { piece, pieces }) },
      files,
      holds: ({ file }) => files.includes(file) && (piece ?? 1) === 1,
      // An unchanged file is read again when what it uses changes, even in hunks that did not fit beside it.
      basis: used.length > 0 ? digest(JSON.stringify(used.map(({ hunks }) => hunks))) : undefined,
      load: () => {
        const sections = parts.map(({ path, hunks }) => this.#section(path, hunks));
        if (used.length > 0) sections.push(this.#excerpt(used));
        const texts = parts.flatMap(({ text }) => (text ? shardText(this.survey, text) : []));
        const excerpts = parts.flatMap((part) => part.excerpts || []);
        const item = { files, diff: sections.join(""), text: [...texts, ...excerpts].join("\n") || NO_TEXT };
        return withHiddenFields(item, { guide: () => this.#guideTo(parts) });
      },
    };
  }

  /** The routes that lead to the changed lines, and the leads that pass through them. */
  #guideTo(parts: readonly Part[]): string {
    const files = parts.map(({ path }) => path);
    const edits = files.flatMap((file) => {
      const { added, afterRemoval } = changedLinesOf(this.change.files.get(file)?.hunks ?? []);
      return [...added, ...afterRemoval].map((line) => ({ file, line }));
    });
    this.#leads ??= leadsOfChange(this.change, this.survey);
    const leads = this.#leads.filter(({ at }) => files.includes(at.file)).map(({ lead }) => lead);
    return changeGuide(this.survey, edits, leads, this.maxBytes * GUIDE_SHARE);
  }

  /** The hunks of the wanted files within the limit, each file's from the nearest to a line, and the others' names. */
  #excerpt(
    files: readonly ChangedFile[],
    wanted: (file: ChangedFile) => boolean = () => true,
    lineIn: (file: ChangedFile) => number = () => 0,
  ): string {
    let room = Math.min(MAX_CONTEXT_BYTES, this.maxBytes / 2);
    const sections: string[] = [];
    const named: string[] = [];
    for (const file of files) {
      const all = this.#hunks.get(file.path) ?? [];
      const line = lineIn(file);
      const distanceOf = ({ newStart, newLines }: Hunk): number =>
        Math.max(newStart - line, line - newStart - newLines);
      const shown = new Set<Hunk>();
      for (const hunk of wanted(file) ? all.toSorted((a, b) => distanceOf(a) - distanceOf(b)) : []) {
        const bytes = bytesOfHunks([hunk]) + (shown.size === 0 ? this.#heading(file.path).length : 0);
        if (bytes > room) break;
        room -= bytes;
        shown.add(hunk);
      }
      const inOrder = all.filter((hunk) => shown.has(hunk));
      if (shown.size === 0) named.push(`${nameOf(file.path)} (${describe(file)})\n`);
      else
        sections.push(this.#section(file.path, inOrder), shown.size < all.length ? "[More hunks are left out.]\n" : "");
    }
    const more = named.length > MAX_NAMED_FILES ? `and ${named.length - MAX_NAMED_FILES} more\n` : "";
    const rest = named.length > 0 ? ["=== Also changed, and not shown ===\n", ...named.slice(0, MAX_NAMED_FILES)] : [];
    return [...sections, ...rest, more].join("");
  }

  #section(path: string, hunks: readonly Hunk[]): string {
    return this.#heading(path) + hunks.map(({ text }) => text).join("");
  }

  #heading(path: string): string {
    const changed = this.change.files.get(path);
    const used = this.#usedBy(path)
      .slice(0, 5)
      .map((other) => this.change.files.get(other)?.from ?? other);
    return `=== ${nameOf(path)} (${changed ? describe(changed) : `unchanged, uses ${used.map(nameOf).join(", ")}`}) ===\n`;
  }
}

function describe({ kind, from = "", hunks, before, after }: ChangedFile): string {
  const facts = [kind === "renamed" ? `renamed from ${nameOf(from)}` : kind];
  if (after?.kind === "executable" && before?.kind === "file") facts.push("now executable");
  if (before && after && hunks.length === 0) facts.push("with the same lines");
  return facts.join(", ");
}

/** A name with a line end in it must not pass for a heading or a hunk. */
function nameOf(path: string): string {
  return /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
}

/** A file of this size and nothing more, for the code that packs files into shards. */
function standIn(path: string, bytes: number): SourceFile {
  const nothingKnown = { roleReason: "", lines: 0, risk: 0, riskReasons: [], symbols: [], imports: [] };
  return { path, bytes, state: "text", role: "code", ...nothingKnown };
}
