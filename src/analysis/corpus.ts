import { z } from "zod";
import { valueAt } from "../contracts/data.js";
import type { JsonSchema } from "../contracts/message.js";
import { headAndTail } from "../engine/result-size.js";
import { type CodePlace, within } from "../source/context/program.js";
import { contextOf, isReadable, isText, repoMap, type Shard, shardsOf, shardText } from "../source/index.js";
import { linesOfPiece, shardsByFolder } from "../source/shards.js";
import type { Corpus, Item, Vocabulary } from "../swarm/inputs.js";
import { withHiddenFields } from "../swarm/template.js";
import { ChangeShards } from "./change-shards.js";
import type { ClaimFields } from "./claims.js";
import type { KeptMap } from "./kept-map.js";
import type { KeptShards } from "./kept-shards.js";
import type { Repository } from "./repository.js";
import { GUIDE_SHARE, shardGuide } from "./shard-guide.js";

/** A shard's size and the map's, where the model's window does not call for less. */
const MAX_SHARD_BYTES = 64 * 1024;
const MAX_MAP_TOKENS = 6000;
/** A shard takes about a quarter of a small window, and the map a tenth. */
const SHARD_BYTES_PER_WINDOW_TOKEN = 0.75;
const MAP_SHARE_OF_WINDOW = 0.1;
const DIGEST_LENGTH = 16;
/** The code that is shown round one finding, and what each further one in its group adds. */
const CONTEXT_BYTES = { first: 10 * 1024, further: 2 * 1024 };

const stepSchema = z.object({ file: z.string(), line: z.number().int() });
const placeSchema = stepSchema.extend({ trace: z.array(stepSchema).optional().catch(undefined) });

function fields(...names: string[]): JsonSchema {
  return { type: "object", properties: Object.fromEntries(names.map((name) => [name, {}])) };
}

/** What plans may write after `repo.`. */
export const REPO_NAMES: Vocabulary["repo"] = {
  map: { background: true },
  source: { background: true },
  diff: {},
  hunks: { perItem: true },
  surroundings: { perItem: true },
  changes: { item: fields("files", "diff", "text", "guide") },
  shards: { background: true, item: fields("path", "folder", "files", "text", "diff", "guide") },
  files: { background: true, item: fields("path", "text", "diff") },
  routes: {
    background: true,
    item: fields("method", "path", "handler", "file", "line", "framework", "guards", "missingGuards", "unresolved"),
  },
};

/** A repository as a swarm reads it. `window` is the smallest among the plan's models, in tokens. */
export class RepositoryCorpus implements Corpus {
  readonly digests: ReadonlyMap<string, string>;
  readonly #shardBytes: number;
  readonly #risks: ReadonlyMap<string, number>;
  readonly #contexts = new WeakMap<object, string>();
  #changeShards: ChangeShards | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly window: number,
    private readonly kept?: { shards: KeptShards; map: KeptMap },
  ) {
    const texts = repository.survey.files.filter(isText);
    this.digests = new Map(texts.map(({ path, hash = "" }) => [path, hash.slice(0, DIGEST_LENGTH)]));
    this.#risks = new Map(texts.map(({ path, risk }) => [path, risk]));
    // In a review, the diff needs as much room again.
    const room = (window * SHARD_BYTES_PER_WINDOW_TOKEN) / (repository.change ? 2 : 1);
    this.#shardBytes = Math.min(MAX_SHARD_BYTES, Math.floor(room));
  }

  items(name: string): Item[] {
    const { survey, focus } = this.repository;
    const maxBytes = this.#shardBytes;
    if (name === "changes") return this.#change()?.items() ?? [];
    if (name === "shards") {
      const options = { maxBytes, only: focus };
      const shards = this.kept?.shards.shardsOf(survey, options) ?? shardsOf(survey, options);
      return shards.map((shard) => this.#shardItem(shard));
    }
    if (name === "files") {
      return survey.files
        .filter((file) => isReadable(file) && focus?.has(file.path) !== false)
        .sort((a, b) => b.risk - a.risk)
        .flatMap((file) => shardsByFolder({ ...survey, files: [file] }, { maxBytes }))
        .map((shard) => this.#fileItem(shard));
    }
    return survey.routes
      .filter(({ file }) => focus?.has(file) !== false)
      .map((route) => ({
        place: `${route.method} ${route.path} ${route.file}:${route.line}`,
        label: `${route.method} ${route.path}`,
        brief: route,
        basis: this.digests.get(route.file),
        load: () => route,
      }));
  }

  value(name: string, item?: unknown): unknown {
    const { fileDiffs } = this.repository;
    if (name === "hunks") return this.#change()?.hunksNear(groupOf(item)[0] ?? {}) ?? "";
    if (name === "surroundings") return this.#surroundings(item);
    if (name === "map") return this.#map();
    if (name === "source") return this.#wholeSource();
    if (name === "diff") return this.#diff([...(fileDiffs?.keys() ?? [])]);
    return this.items(name).map(({ brief }) => brief);
  }

  #change(): ChangeShards | undefined {
    const { change, reach, survey } = this.repository;
    this.#changeShards ??= change && reach && new ChangeShards(change, reach, survey, this.#shardBytes);
    return this.#changeShards;
  }

  /** Nothing unless all that is to be read fits one shard. */
  #wholeSource(): string {
    const [only, ...others] = this.items("shards");
    if (!only || others.length > 0) return "";
    const { text } = only.load() as { text: string };
    return `\nThe source is small, so here is all of it. No tool is needed to read it.\n\n<source>\n${text}\n</source>`;
  }

  /** The context of whatever has a file and a line, such as a finding or a route. */
  #surroundings(item: unknown): string {
    const group = groupOf(item);
    const places = group.flatMap((entry) => placeSchema.safeParse(entry).data ?? []);
    if (places.length === 0) return "";
    const maxBytes = Math.min(this.#shardBytes, CONTEXT_BYTES.first + CONTEXT_BYTES.further * (places.length - 1));
    const text = this.#contexts.get(group) ?? contextOf(this.repository.survey, places, maxBytes).text;
    this.#contexts.set(group, text);
    return text;
  }

  #map(): string {
    const { survey } = this.repository;
    const tokens = Math.min(MAX_MAP_TOKENS, this.window * MAP_SHARE_OF_WINDOW);
    const draw = (): string => repoMap(survey, tokens);
    return this.kept?.map.text([tokens, ...this.digests], draw) ?? draw();
  }

  #shardItem(shard: Shard): Item {
    const { id, path, files, piece } = shard;
    const { survey } = this.repository;
    const lines = piece && linesOfPiece(survey, files[0] ?? "", piece);
    const holds = ({ file, line }: CodePlace): boolean => files.includes(file) && (!lines || within(lines, line));
    return {
      place: id,
      label: piece ? pieceLabel(shard) : this.#labelOf(files),
      brief: { path, files, ...pieceOf(shard) },
      files,
      holds,
      load: () => {
        const item = { path, files, text: shardText(survey, shard), ...this.#diffField(files) };
        return withHiddenFields(item, {
          folder: () => (path === "." ? "the top folder" : path),
          guide: () => shardGuide(survey, { files, holds }, this.#shardBytes * GUIDE_SHARE),
        });
      },
    };
  }

  /** Names the riskiest file, which says more than the first by name: that is often a dot file. */
  #labelOf(files: readonly string[]): string {
    const riskOf = (path: string): number => this.#risks.get(path) ?? 0;
    const [riskiest = "", ...others] = files.toSorted((a, b) => riskOf(b) - riskOf(a));
    return others.length > 0 ? `${riskiest} and ${others.length} more` : riskiest;
  }

  #fileItem(shard: Shard): Item {
    const { id, files, piece } = shard;
    const [path = id] = files;
    return {
      place: id,
      label: piece ? pieceLabel(shard) : path,
      brief: { path, ...pieceOf(shard) },
      files,
      load: () => {
        const text = shardText(this.repository.survey, shard);
        // A piece keeps its heading and its line numbers, which say where in the file it lies.
        return { path, text: piece ? text : withoutMargins(text), ...this.#diffField(files) };
      },
    };
  }

  #diffField(files: readonly string[]): { diff?: string } {
    return this.repository.fileDiffs ? { diff: headAndTail(this.#diff(files), this.#shardBytes) } : {};
  }

  #diff(files: readonly string[]): string {
    const sections = files.map((path) => {
      const change = this.repository.fileDiffs?.get(path);
      return `=== ${path} (${change?.kind ?? "unchanged, but it imports a changed file"}) ===\n${change?.diff ?? ""}`;
    });
    return sections.join("\n");
  }
}

/** The findings that are verified together with an item, or else the item alone. */
function groupOf(item: unknown): readonly object[] {
  const isClaim = valueAt(item, ["fingerprint"]) !== undefined;
  return (isClaim && (item as Partial<ClaimFields>).group) || [item ?? {}];
}

/** A file's own text, from that of a shard which holds nothing else. */
function withoutMargins(text: string): string {
  return text
    .slice(text.indexOf("\n"))
    .replace(/\n\d+\t/g, "\n")
    .slice(1);
}

function pieceOf({ piece }: Shard): { piece?: number; pieces?: number } {
  return piece ? { piece: piece.index, pieces: piece.count } : {};
}

function pieceLabel({ files, piece }: Shard): string {
  return `${files[0]} (piece ${piece?.index} of ${piece?.count})`;
}
