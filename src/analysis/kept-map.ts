// The map is part of the prompts, so a session that was shown another one would pay again for its exploration.
import { z } from "zod";
import { digest } from "../contracts/hash.js";
import type { Store } from "../store/store.js";

const KIND = "map";
const KEY = "text";
/** The conversations that begin a run are stored first. */
const FIRST_AGENTS = 4;
/** A map as the release that wrote format 1 laid it out. */
const FORMER_MAP = /Folders \(\d+ files\):(\n( {2}.*|Routes:|Files, most central first, with symbol:line:))+/;

const promptSchema = z.object({ role: z.literal("user"), content: z.string() });

interface StoredMap {
  text: string;
  /** A digest of the files that it shows. Not known of a map that was found in a conversation. */
  files?: string;
}

/** The map that a session began with. A resume is shown it again, whatever its release, until a file changes. */
export class KeptMap {
  private constructor(
    private readonly store: Store | undefined,
    private kept: StoredMap | undefined,
  ) {}

  /** An estimate only looks, and leaves the session as it is. */
  static async open(store: Store | undefined, purpose: "use" | "look" = "use"): Promise<KeptMap> {
    const kept = store && ((await store.get<StoredMap>(KIND, KEY)) ?? (await foundInConversations(store)));
    return new KeptMap(purpose === "use" ? store : undefined, kept);
  }

  /** `basis` is all that the map stands on, as plain data. */
  text(basis: unknown, draw: () => string): string {
    const files = digest(JSON.stringify(basis));
    const { kept } = this;
    const stillHolds = kept && (kept.files === undefined || kept.files === files);
    const text = stillHolds ? kept.text : draw();
    this.kept = { text, files };
    this.store?.put(KIND, KEY, this.kept);
    return text;
  }
}

/** A session of format 1 has its map only inside the prompt that showed it. */
async function foundInConversations(store: Store): Promise<StoredMap | undefined> {
  for (const { value } of await store.list<{ head: number }>("agent", { limit: FIRST_AGENTS })) {
    for (const { body } of await store.chain(value.head, -1)) {
      const text = FORMER_MAP.exec(promptSchema.safeParse(JSON.parse(body)).data?.content ?? "")?.[0];
      if (text) return { text };
    }
  }
  return undefined;
}
