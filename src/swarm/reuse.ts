import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { AnswerOrigin } from "../bus/events.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import { Store } from "../store/store.js";
import type { Answer } from "./inputs.js";
import type { SeenFile } from "./snapshot.js";

/** The version of the records below, which is part of the file's name so that releases can share one folder. */
const REUSE_FORMAT = 1;
export const REUSE_FILE = `reuse-v${REUSE_FORMAT}.sqlite3`;

/** A briefing is replayed until this share of the files has changed. */
const STALE_SHARE = 1 / 5;
const MANIFESTS_AT_ONCE = 8;
const HITS_AT_ONCE = 1000;

/** An entry that no run has used for this long is deleted. */
export const KEPT_UNUSED_DAYS = 90;
const DAY_MS = 86_400_000;

/** A digest of each file, by path, as a briefing saw them. */
export type Manifest = readonly (readonly [path: string, digest: string])[];

/** The validated output is left out: it is read from the text again, against the files as they are then. */
export type StoredAnswer = Omit<Answer, "output"> & {
  dropped?: unknown;
  seen?: readonly SeenFile[];
  origin?: AnswerOrigin;
};

export function changedFiles(then: Manifest, now: ReadonlyMap<string, string>): string[] {
  const before = new Map(then);
  return [...new Set([...before.keys(), ...now.keys()])].filter((path) => before.get(path) !== now.get(path)).sort();
}

/** Successful tasks, by keys that hold no absolute path. Many runs may have it open at once. */
export class ReuseStore {
  readonly #hits = new Set<string>();

  private constructor(
    private readonly store: Store,
    private readonly purpose: "use" | "look",
  ) {}

  /** An entry that is only looked at, as by an estimate, does not count as used. */
  static async open(dir: string, purpose: "use" | "look"): Promise<ReuseStore> {
    try {
      await mkdir(dir, { recursive: true, mode: 0o700 });
      return new ReuseStore(await Store.open(join(dir, REUSE_FILE), purpose === "look" ? "look" : "write"), purpose);
    } catch (cause) {
      return refuse(cause);
    }
  }

  static exists(dir: string): boolean {
    return existsSync(join(dir, REUSE_FILE));
  }

  /** Why writing stopped. */
  get failure(): TroupeError | undefined {
    return this.store.failure;
  }

  async answer(key: string): Promise<StoredAnswer | undefined> {
    const answer = await this.store.get<StoredAnswer>("answer", key).catch(refuse);
    if (answer && this.purpose === "use") this.#hits.add(key);
    if (this.#hits.size >= HITS_AT_ONCE) this.#noteHits();
    return answer;
  }

  keep(key: string, answer: StoredAnswer): void {
    this.store.put("answer", key, answer);
    this.store.put("used", key, Date.now());
  }

  /** What earlier tasks of a phase took. It only sharpens guesses, so a store that cannot be read has none. */
  tally<T>(key: string): Promise<T | undefined> {
    return this.store.get<T>("tally", key).catch(() => undefined);
  }

  keepTally(key: string, tally: unknown): void {
    this.store.put("tally", key, tally);
    this.store.put("used", key, Date.now());
  }

  /** Once a day, deletes what no run has used for a long time. A run calls it only when it needs nothing more. */
  async prune(): Promise<void> {
    const now = Date.now();
    this.#noteHits();
    if (now - ((await this.store.get<number>("pruned", "at")) ?? 0) < DAY_MS) return;
    for await (const { key, value: usedAt } of this.store.each<number>("used")) {
      if (now - usedAt <= KEPT_UNUSED_DAYS * DAY_MS) continue;
      for (const kind of ["manifest", "answer", "tally", "used"]) this.store.delete(kind, key);
    }
    this.store.put("pruned", "at", now);
  }

  /** Of the briefings with this key, over all projects, the one whose files are most like these, unless it is stale. */
  async briefing(
    key: string,
    files: ReadonlyMap<string, string>,
  ): Promise<{ answer: StoredAnswer; manifest: Manifest } | undefined> {
    let best: { key: string; manifest: Manifest; drift: number } | undefined;
    for (let afterSeq: number | undefined = 0; afterSeq !== undefined && best?.drift !== 0; ) {
      const page: { seq: number; key: string; value: Manifest }[] = await this.store
        .list<Manifest>("manifest", { prefix: `${key}/`, afterSeq, limit: MANIFESTS_AT_ONCE })
        .catch(refuse);
      for (const { key, value: manifest } of page) {
        const drift = changedFiles(manifest, files).length / Math.max(manifest.length, files.size, 1);
        if (drift < STALE_SHARE && drift <= (best?.drift ?? 1)) best = { key, manifest, drift };
      }
      afterSeq = page.at(-1)?.seq;
    }
    const answer = best && (await this.answer(best.key));
    return answer && best && { answer, manifest: best.manifest };
  }

  keepBriefing(key: string, answer: StoredAnswer, manifest: Manifest): void {
    const full = `${key}/${digest(JSON.stringify(manifest))}`;
    this.keep(full, answer);
    this.store.put("manifest", full, manifest);
  }

  close(): Promise<void> {
    this.#noteHits();
    return this.store.close();
  }

  /** In one go, since a read waits for every earlier write. */
  #noteHits(): void {
    for (const key of this.#hits) this.store.put("used", key, Date.now());
    this.#hits.clear();
  }
}

function refuse(cause: unknown): never {
  const cure =
    "It only saves money: move its folder away or set reuse_dir before you resume, or start again with --fresh.";
  throw new TroupeError("storage", `The reuse store cannot be read. ${messageOf(cause)} ${cure}`, { cause });
}
