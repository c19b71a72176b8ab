import { MessageChannel } from "node:worker_threads";
import { ignore } from "../contracts/async.js";
import type { Inspected } from "./inspect.js";
import type { RunOnThread } from "./pool.js";
import { LEFT_OUT, type SurveyOptions } from "./types.js";
import { FILES_PER_BATCH, type ListedFile, type WalkRequest } from "./walk.js";

interface InventoryRequest extends SurveyOptions, Pick<WalkRequest, "dir" | "committed"> {
  cache?: string;
}

export interface Inventory {
  entries: ListedFile[];
  /** The entries that were read, in the same order. */
  inspected: Inspected[];
}

/** Walks the tree on one thread, while the others already read and parse what it has found. */
export async function inventory(run: RunOnThread, request: InventoryRequest): Promise<Inventory> {
  const { dir, cache, committed, include, exclude, ownFiles, base, onProgress } = request;
  const results = new Map<string, Inspected>();
  const started = new Set<string>();
  const batches: Promise<void>[] = [];
  let total = 0;

  function inspect(paths: string[]): void {
    for (const path of paths) started.add(path);
    const batch = run("inspect", { dir, paths, cache }).then((files) => {
      for (const file of files) results.set(file.path, file);
      if (total) onProgress?.({ done: results.size, total });
    });
    // A failure is thrown below, where all batches are awaited.
    batch.catch(ignore);
    batches.push(batch);
  }

  const { port1, port2: port } = new MessageChannel();
  port1.on("message", inspect);
  const entries = await run("walk", { dir, include, exclude, ownFiles, base, committed, port }, [port]).finally(() =>
    port1.off("message", inspect).close(),
  );
  // A file that `--include` left out is still read, as it may give a prefix to the routes of the others.
  const paths = entries
    .filter(({ state, reason }) => !state || reason === LEFT_OUT.notIncluded)
    .map((entry) => entry.path);
  total = paths.length;
  const rest = paths.filter((path) => !started.has(path));
  while (rest.length) inspect(rest.splice(0, FILES_PER_BATCH));
  await Promise.all(batches);
  return { entries, inspected: paths.flatMap((path) => results.get(path) ?? []) };
}
