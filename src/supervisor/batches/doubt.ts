// Finds out at the vendor whether a submission that got no answer made a batch.
import type { BatchApi, BatchStatus } from "../../contracts/batch.js";
import type { StoredBatch } from "./records.js";

/** How far the vendor's clock may be from this machine's, with the time that a submission's retries may take. */
const CLOCK_SLACK_MS = 2 * 3_600_000;

export type Sighting =
  | { kind: "found"; handle: string }
  /** A batch that may be the one is still running, and only its results can tell. */
  | { kind: "undecided" }
  | { kind: "absent" };

/** The id of a batch's request. */
export function requestId(batchName: string, index: number): string {
  return `${batchName}-${index}`;
}

/** Looks once. `others` holds the handles that are known to be other batches', and gains those that prove to be. */
export async function lookFor(
  batch: StoredBatch,
  api: BatchApi,
  others: Set<string>,
  signal: AbortSignal,
): Promise<Sighting> {
  const listed = await api.madeSince(batch.submittedAt - CLOCK_SLACK_MS, signal);
  if (api.keepsNames) {
    const named = listed.find(({ name }) => name === batch.name);
    return named ? { kind: "found", handle: named.handle } : { kind: "absent" };
  }
  const mayBeIt = ({ handle, requests, createdAt }: BatchStatus): boolean =>
    !others.has(handle) && requests === batch.requests && createdAt <= batch.submittedAt + CLOCK_SLACK_MS;
  const candidates = listed.filter(mayBeIt);
  for (const { handle } of candidates.filter(({ ended }) => ended)) {
    const { byId } = await api.results(handle, signal);
    if (byId.has(requestId(batch.name, 0))) return { kind: "found", handle };
    others.add(handle);
  }
  return { kind: candidates.every(({ ended }) => ended) ? "absent" : "undecided" };
}
