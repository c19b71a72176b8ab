// A task's key covers its shard's text. If a resume grouped the files differently, it would pay for finished work again.
import { shardedByFormat1 } from "../source/format-1.js";
import { fitsIn, inOrder, type ShardOptions, shardsByFolder, shardsOf } from "../source/shards.js";
import { isReadable, type Shard, type SourceFile, type Survey } from "../source/types.js";
import type { Store } from "../store/store.js";

const KIND = "shards";
const KEY = "layout";
/** Every session that has begun a task holds one of these. */
const BEGUN_KIND = "frame";

/** A piece's offsets hold only for the content that had this `hash`. */
type KeptShard = Shard & { hash?: string };

/** The shards that a session began with. A resume goes on with them, however its release would cut the files up. */
export class KeptShards {
  private constructor(
    private readonly store: Store | undefined,
    /** `"format 1"`: the session is of the release that kept none. */
    private kept: readonly KeptShard[] | "format 1",
  ) {}

  /** To be called before any task begins. An estimate only looks, and leaves the session as it is. */
  static async open(store: Store | undefined, purpose: "use" | "look" = "use"): Promise<KeptShards> {
    const writable = purpose === "use" ? store : undefined;
    const kept = await store?.get<KeptShard[]>(KIND, KEY);
    if (kept) return new KeptShards(writable, kept);
    const begun = (await store?.list(BEGUN_KIND, { limit: 1 })) ?? [];
    if (begun.length > 0) return new KeptShards(writable, "format 1");
    writable?.put(KIND, KEY, []);
    return new KeptShards(writable, []);
  }

  /** The kept shards that still hold, and new ones for the other files. Riskiest first. */
  shardsOf(survey: Survey, { maxBytes, only }: ShardOptions): Shard[] {
    const wanted = only && new Set(only);
    const due = survey.files.filter((file) => isReadable(file) && wanted?.has(file.path) !== false);
    const files = new Map(due.map((file) => [file.path, file]));
    const earlier = this.kept === "format 1" ? formerShards(survey, files, maxBytes) : this.kept;

    const holding = stillHolding(earlier, files, maxBytes);
    const placed = new Set(holding.flatMap((shard) => shard.files));
    const rest = [...files.keys()].filter((path) => !placed.has(path));
    const added = shardsOf(survey, { maxBytes, only: rest }).map((shard) => withHash(shard, files));
    const shards = inOrder([...holding, ...added]);
    this.kept = shards;
    this.store?.put(KIND, KEY, shards);
    return shards;
  }
}

function formerShards(survey: Survey, files: ReadonlyMap<string, SourceFile>, maxBytes: number): KeptShard[] {
  const only = [...files.keys()].filter((path) => shardedByFormat1(survey.dir, path));
  return shardsByFolder(survey, { maxBytes, only }).map((shard) => withHash(shard, files));
}

function stillHolding(
  shards: readonly KeptShard[],
  files: ReadonlyMap<string, SourceFile>,
  maxBytes: number,
): KeptShard[] {
  const holds = (shard: KeptShard): boolean => {
    const members = shard.files.flatMap((path) => files.get(path) ?? []);
    if (members.length < shard.files.length) return false;
    return shard.piece ? shard.hash === members[0]?.hash && shard.bytes <= maxBytes : fitsIn(members, maxBytes);
  };
  // A file's pieces hold together or not at all.
  const broken = new Set(shards.filter((shard) => !holds(shard)).flatMap((shard) => shard.files));
  return shards.filter((shard) => !shard.files.some((path) => broken.has(path)));
}

function withHash(shard: Shard, files: ReadonlyMap<string, SourceFile>): KeptShard {
  return shard.piece ? { ...shard, hash: files.get(shard.files[0] ?? "")?.hash } : shard;
}
