import { readFile, stat } from "node:fs/promises";
import { sha256 } from "../contracts/hash.js";
import type { Store } from "./store.js";

const MIB = 1024 * 1024;
const SNAPSHOTS = "snapshot";
/** Keyed by SHA-256, so that equal contents are stored once. */
const CONTENTS = "snapshot-content";

export interface SnapshotLimits {
  fileBytes: number;
  sessionBytes: number;
}

const LIMITS: SnapshotLimits = { fileBytes: MIB, sessionBytes: 64 * MIB };

export type FileSnapshot =
  | { state: "absent" }
  | { state: "kept"; hash: string; bytes: number; mode: number }
  | { state: "lost"; reason: string };

/** A file, by its real path, as it was before one change. Changes are numbered from 1. */
export type Snapshot = FileSnapshot & { change: number; path: string };

/** A session's record of the files that its tools changed. */
export class Snapshots {
  #all: Promise<Snapshot[]> | undefined;

  constructor(
    private readonly store: Store,
    private readonly limits: SnapshotLimits = LIMITS,
  ) {}

  /** Oldest first. */
  list(): Promise<Snapshot[]> {
    this.#all ??= this.store.list<Snapshot>(SNAPSHOTS).then((entries) => entries.map(({ value }) => value));
    return this.#all;
  }

  content(hash: string): Promise<Uint8Array | undefined> {
    return this.store.get<Uint8Array>(CONTENTS, hash);
  }

  /** Resolves once the file's state is in SQLite. A file past a limit is recorded as lost. */
  async take(path: string): Promise<Snapshot> {
    const all = await this.list();
    const state = await this.#keep(path, all);
    const snapshot = { ...state, change: all.length + 1, path };
    all.push(snapshot);
    this.store.put(SNAPSHOTS, String(snapshot.change), snapshot);
    await this.store.durable();
    return snapshot;
  }

  async #keep(path: string, all: readonly Snapshot[]): Promise<FileSnapshot> {
    const { fileBytes, sessionBytes } = this.limits;
    const found = await stat(path).catch(() => undefined);
    if (!found) return { state: "absent" };
    if (!found.isFile()) return { state: "lost", reason: "it was not a plain file" };
    if (found.size > fileBytes) return { state: "lost", reason: `it was larger than ${fileBytes / MIB} MiB` };
    const content = await readFile(path);
    const hash = sha256(content);
    const sizes = new Map(all.flatMap((kept) => (kept.state === "kept" ? [[kept.hash, kept.bytes] as const] : [])));
    if (!sizes.has(hash)) {
      // One file that is edited over and over must leave room for the first state of others.
      const room = all.some((earlier) => earlier.path === path) ? sessionBytes / 2 : sessionBytes;
      const needed = [...sizes.values()].reduce((sum, bytes) => sum + bytes, content.length);
      if (needed > room) return { state: "lost", reason: "the session's room for snapshots was used up" };
      this.store.put(CONTENTS, hash, content);
    }
    return { state: "kept", hash, bytes: content.length, mode: found.mode & 0o7777 };
  }
}
