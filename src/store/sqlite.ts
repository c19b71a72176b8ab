// All use of SQLite. Only `worker.ts` loads this, since its calls block.
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { messageOf, newerFormat, TroupeError } from "../contracts/errors.js";
import { isReadOnly, readOnlyAdvice } from "./disk.js";
import {
  FORMAT_VERSION,
  type RawValue,
  type RecordRow,
  type StepRow,
  type StoreThread,
  type Write,
} from "./protocol.js";

const SCHEMA = `
  CREATE TABLE steps (id INTEGER PRIMARY KEY, parent INTEGER, body TEXT NOT NULL, tokens INTEGER);
  CREATE TABLE records (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, value NOT NULL);
  CREATE UNIQUE INDEX records_by_key ON records (kind, key);
  CREATE INDEX records_by_kind ON records (kind);
  PRAGMA user_version = ${FORMAT_VERSION};`;

const WRITES: Record<Write[0], string> = {
  step: "INSERT INTO steps VALUES (?, ?, ?, ?)",
  put: "INSERT INTO records (kind, key, value) VALUES (?, ?, ?) ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value",
  delete: "DELETE FROM records WHERE kind = ? AND key = ?",
};

const LIST = `SELECT seq, key, value FROM records
  WHERE kind = :kind AND seq > :afterSeq AND substr(key, 1, length(:prefix)) = :prefix ORDER BY seq LIMIT :limit`;

const CHAIN = `WITH RECURSIVE chain AS (
  SELECT * FROM steps WHERE id = ? UNION ALL SELECT steps.* FROM steps JOIN chain ON steps.id = chain.parent LIMIT ?
) SELECT * FROM chain ORDER BY id`;

class OpenDatabase {
  readonly #statements = new Map<string, Database.Statement>();

  constructor(
    readonly file: string,
    readonly db: Database.Database,
    readonly lock: Database.Database | undefined,
  ) {}

  statement(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

const databases = new Map<number, OpenDatabase>();

/** SQLite's own lock on a file beside the journal. The system frees it when its holder dies, however it dies. */
function hold(lockFile: string): Database.Database {
  const lock = new Database(lockFile, { timeout: 0 });
  try {
    return lock.exec("BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    if (!(error instanceof Database.SqliteError && error.code === "SQLITE_BUSY")) throw error;
    throw new TroupeError(
      "session-mismatch",
      "Another run holds this session. Wait for it to end, or use another name.",
    );
  }
}

/** Where a database's header says which kind of journal it has. */
const JOURNAL_KIND_BYTES = [18, 20] as const;
const ROLLBACK_JOURNAL = 1;

/** SQLite cannot even read a database that has a write-ahead log unless the log's files exist or can be made. */
function copyInMemory(file: string): Database.Database {
  const hasLog = statSync(`${file}-wal`, { throwIfNoEntry: false })?.size;
  const bytes = hasLog ? withItsLog(file) : readFileSync(file);
  // A database in memory can have no such log.
  if (bytes.length > 0) bytes.fill(ROLLBACK_JOURNAL, ...JOURNAL_KIND_BYTES);
  return new Database(bytes);
}

function withItsLog(file: string): Buffer {
  const db = new Database(file, { readonly: true });
  try {
    return db.serialize();
  } finally {
    db.close();
  }
}

function createTables(db: Database.Database): void {
  const create = db.transaction(() => {
    // Another process may have made them since the version was read.
    if (db.pragma("user_version", { simple: true }) === 0) db.exec(SCHEMA);
  });
  create.immediate();
}

function prepare(file: string, db: Database.Database): void {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version > FORMAT_VERSION) throw newerFormat(file, version, FORMAT_VERSION);
  if (db.readonly) return;
  // A write-ahead log at NORMAL survives a killed process, and lets others read while a run goes on.
  db.pragma("journal_mode = WAL");
  db.pragma("synchronous = NORMAL");
  if (version === 0) createTables(db);
  // All that format 1 holds means the same in format 2, so only the number changes.
  if (version === 1) db.pragma("user_version = 2");
}

function explain(file: string, error: unknown): TroupeError {
  if (error instanceof TroupeError) return error;
  const code = error instanceof Database.SqliteError ? error.code : "";
  const cure = /CORRUPT|NOTADB/.test(code)
    ? "The file is damaged and was left as it is. Restore it from a copy, or start a new session."
    : (readOnlyAdvice(dirname(file)) ??
      "Check the disk's free space and the folder's rights, then resume: what was stored is intact.");
  return new TroupeError("storage", `Cannot use ${file}: ${messageOf(error)}. ${cure}`);
}

function using<T>(handle: number, work: (open: OpenDatabase) => T): T {
  const open = databases.get(handle);
  if (!open) throw new TroupeError("storage", "The store is closed.");
  try {
    return work(open);
  } catch (error) {
    throw explain(open.file, error);
  }
}

export const sqlite: StoreThread = {
  open(handle, file, mode, lockFile) {
    let lock: Database.Database | undefined;
    let db: Database.Database | undefined;
    try {
      if (mode === "read" && !existsSync(file)) throw new TroupeError("config", `There is no journal at ${file}.`);
      if (mode !== "write" && isReadOnly(dirname(file))) db = copyInMemory(file);
      else {
        lock = lockFile ? hold(lockFile) : undefined;
        db = new Database(file, { readonly: mode === "read" });
      }
      prepare(file, db);
      const lastStep = db.prepare("SELECT coalesce(max(id), 0) FROM steps").pluck().get() as number;
      databases.set(handle, new OpenDatabase(file, db, lock));
      return lastStep;
    } catch (error) {
      db?.close();
      lock?.close();
      throw explain(file, error);
    }
  },
  write: (handle, writes) =>
    using(handle, (open) => {
      open.statement("BEGIN IMMEDIATE").run();
      try {
        for (const [op, ...values] of writes) open.statement(WRITES[op]).run(values);
        open.statement("COMMIT").run();
      } finally {
        if (open.db.inTransaction) open.statement("ROLLBACK").run();
      }
    }),
  get: (handle, kind, key) =>
    using(handle, (open) => {
      const statement = open.statement("SELECT value FROM records WHERE kind = ? AND key = ?");
      return statement.pluck().get(kind, key) as RawValue | undefined;
    }),
  list: (handle, kind, { prefix = "", afterSeq = 0, limit = -1 }) =>
    using(handle, (open) => open.statement(LIST).all({ kind, prefix, afterSeq, limit }) as RecordRow[]),
  chain: (handle, id, limit) => using(handle, (open) => open.statement(CHAIN).all(id, limit) as StepRow[]),
  check: (handle) => using(handle, (open) => String(open.db.pragma("quick_check", { simple: true }))),
  close: (handle) =>
    using(handle, (open) => {
      databases.delete(handle);
      try {
        open.db.close();
      } finally {
        open.lock?.close();
      }
    }),
};
