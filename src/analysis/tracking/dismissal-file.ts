// `.troupe/dismissed.yaml`, which a team commits and edits. A change keeps its comments and its order.
import { lstat, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Document, isMap, isSeq, parseDocument, visit, type YAMLSeq } from "yaml";
import { z } from "zod";
import { MAX_TEXT_FILE_BYTES, readTextFile } from "../../config/text-file.js";
import { parseYaml, validateYaml } from "../../config/yaml.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import { didYouMean } from "../../contracts/spelling.js";
import { oneLine } from "../../contracts/text.js";
import { replaceFile } from "../../store/atomic-file.js";
import { readProjectFile } from "../base-commit.js";
import type { KnownFinding, KnownPlace } from "../finding-types.js";
import { type Dismissal, dismissalSchema, reasonSchema, today, untilSchema } from "./dismissals.js";

export const DISMISSAL_FILE = ".troupe/dismissed.yaml";

const OPENING = `# Findings that Troupe sets aside. Commit this file.
# Edit "reason" and "until" as you like, and delete an entry to restore its finding.
# "anchor" recognises the code: an entry lapses when its function changes.
version: 1
dismissed: []
`;

const fileSchema = z
  .strictObject({
    version: z.literal(1, "is not 1. A newer Troupe may have written this file").default(1),
    dismissed: z.array(dismissalSchema).nullish(),
  })
  .nullable();

const KEYS = ["version", "dismissed", ...Object.keys(dismissalSchema.shape)];

/** The dismissals of a folder, or with `base` those of that commit, since a change must not excuse itself. */
export async function readDismissals(where: { dir: string; base?: string }): Promise<Dismissal[]> {
  if (where.base === undefined) await refuseLinks(where.dir);
  const name = where.base === undefined ? join(where.dir, DISMISSAL_FILE) : `${DISMISSAL_FILE} (base commit)`;
  return parseDismissals((await readProjectFile(where, DISMISSAL_FILE)) ?? "", name);
}

function parseDismissals(text: string, name: string): Dismissal[] {
  try {
    return validateYaml(parseYaml(text, name), fileSchema, KEYS)?.dismissed ?? [];
  } catch (cause) {
    const cure = /^[<>]{7}/m.test(text) ? "Resolve its merge conflict." : "Mend the file, or remove that entry.";
    throw new TroupeError("config", `${messageOf(cause)}\n${cure}`, { cause });
  }
}

/** A repository could point a link at any file of the user's, for Troupe to quote in an error or to overwrite. */
async function refuseLinks(dir: string): Promise<void> {
  for (const path of [dirname(DISMISSAL_FILE), DISMISSAL_FILE].map((each) => join(dir, each))) {
    const found = await lstat(path).catch(() => undefined);
    const holdsDismissals = found?.isSymbolicLink() && (await lstat(join(dir, DISMISSAL_FILE)).catch(() => false));
    if (holdsDismissals) throw new TroupeError("config", `${path} is a symbolic link. Put the real one in its place.`);
  }
}

/** The entry that dismisses a finding, which must have an id and anchors. */
export function dismissalOf(finding: KnownFinding, { reason, until }: { reason: string; until?: string }): Dismissal {
  const why = z.object({ reason: reasonSchema, until: untilSchema.optional() }).safeParse({ reason, until });
  const [issue] = why.error?.issues ?? [];
  if (issue) throw new TroupeError("config", `"${issue.path.join()}" ${issue.message}.`);
  if (until !== undefined && until < today())
    throw new TroupeError("config", `${until} has passed. Give a later date, or none.`);
  const placeOf = ({ title, cwe, source, rule, file, anchor }: KnownPlace): object => {
    return { title, cwe, source, rule, file, anchor };
  };
  const otherPlaces = finding.otherPlaces?.map(placeOf);
  return dismissalSchema.parse({ id: finding.id, ...why.data, ...placeOf(finding), otherPlaces });
}

/** Adds a dismissal in place of any with its id. */
export function addDismissal(dir: string, dismissal: Dismissal): Promise<void> {
  return changeFile(dir, (document, list, entries) => {
    const index = entries.findIndex(({ id }) => id === dismissal.id);
    list.flow = false;
    list.set(index < 0 ? entries.length : index, nodeOf(document, dismissal));
  });
}

/** Takes a dismissal out of the file, and gives it. */
export function removeDismissal(dir: string, id: string): Promise<Dismissal> {
  return changeFile(dir, (_, list, entries) => {
    const removed = entries.find((entry) => entry.id === id);
    list.items = list.items.filter((_, index) => entries[index]?.id !== id);
    if (removed) return removed;
    const known = entries.map((entry) => entry.id);
    const cure = didYouMean(id, known) || ' "troupe findings list" shows those that are.';
    throw new TroupeError("config", `The finding "${oneLine(id, 40)}" is not dismissed in ${dir}.${cure}`);
  });
}

function nodeOf(document: Document, { anchor, otherPlaces, ...rest }: Dismissal): unknown {
  // Only a comparison needs the file's digest, and it would change with every edit.
  const lean = ({ file: _, ...kept }: Dismissal["anchor"]): object => kept;
  const places = otherPlaces?.map((place) => ({ ...place, anchor: lean(place.anchor) }));
  const node = document.createNode({ ...rest, anchor: lean(anchor), otherPlaces: places });
  visit(node, {
    Pair(_, { key, value }) {
      if (String(key) === "anchor" && isMap(value)) value.flow = true;
    },
  });
  return node;
}

async function changeFile<T>(
  dir: string,
  change: (document: Document, list: YAMLSeq, entries: Dismissal[]) => T,
): Promise<T> {
  const file = join(dir, DISMISSAL_FILE);
  const cannotWrite = (cause: unknown): never => {
    throw new TroupeError("storage", `Cannot write ${file}: ${messageOf(cause)}.`, { cause });
  };
  const { lock } = (await import("proper-lockfile")).default;
  // Two commands at once, or two requests to a server, would otherwise lose one of the changes.
  const retries = { retries: 60, minTimeout: 10, maxTimeout: 250 };
  const unlock = await lock(dir, { lockfilePath: join(dir, ".troupe-dismissed.lock"), retries }).catch(cannotWrite);
  try {
    const entries = await readDismissals({ dir });
    const text = await readTextFile(file);
    const document: Document = parseDocument(text?.trim() ? text : OPENING);
    if (!isMap(document.contents)) document.contents = document.createNode({ version: 1 });
    if (!isSeq(document.get("dismissed"))) document.set("dismissed", document.createNode([]));
    const result = change(document, document.get("dismissed") as YAMLSeq, entries);
    const written = document.toString({ lineWidth: 0 });
    if (Buffer.byteLength(written) > MAX_TEXT_FILE_BYTES)
      throw new TroupeError("config", `${file} would be larger than 1 MiB. Remove old entries, or use a baseline.`);
    await mkdir(dirname(file), { recursive: true }).catch(cannotWrite);
    if ((await lstat(dirname(file))).isSymbolicLink()) cannotWrite("its folder is a symbolic link");
    await replaceFile(file, text?.includes("\r\n") ? written.replace(/\r?\n/g, "\r\n") : written).catch(cannotWrite);
    return result;
  } finally {
    await unlock();
  }
}
