import type { CachePlaces } from "../contracts/provider.js";
import type { Step } from "../conversation/step.js";

/** The ends of requests that were sent without being written to the cache. */
const unwritten = new WeakSet<Step>();

/**
 * Where a request that ends at `head` marks the service's cache. Writing costs more than plain input, so the whole
 * request is written only if `more` says that it will be read again, and an earlier one is marked only if it was written.
 */
export function cachePlacesOf(head: Step, forkPoint: Step | undefined, more: boolean): CachePlaces {
  if (more) unwritten.delete(head);
  else unwritten.add(head);
  const followsWritten = ({ message, parent }: Step): boolean =>
    message?.role === "assistant" && parent !== undefined && !unwritten.has(parent);
  const reply = head.findLast((step) => step === forkPoint || followsWritten(step));
  const previousRequest = reply && reply !== forkPoint ? reply.length - 1 : undefined;
  return { forkPoint: forkPoint?.length, previousRequest, more };
}
