// What services have reported of conversations' sizes, kept beside the steps that it is about.
import { approximateTokens, BYTES_PER_TOKEN } from "../contracts/text.js";
import type { Step } from "./step.js";

/** Covers what a service or a codec adds to the frame, such as instructions on calling tools. */
const FIRST_MARGIN_TOKENS = 1024;
const MARGIN_TOKENS = 128;

const reported = new WeakMap<Step, number>();
const upperBounds = new WeakMap<Step, number>();

/** The tokens up to and including this step, if a service has reported them. */
export function reportedTokens(step: Step | undefined): number | undefined {
  return step && reported.get(step);
}

/** The first report stands. */
export function noteTokens(step: Step, tokens: number | undefined): void {
  if (tokens !== undefined && !reported.has(step)) reported.set(step, tokens);
}

/** For a step that has no count of its own: the count of a longer request that includes it is an upper bound. */
export function noteTokensAtMost(step: Step, tokens: number): void {
  if (!upperBounds.has(step)) upperBounds.set(step, tokens);
}

/** The conversation's size: what a service last reported, and an estimate of what has come since. */
export function expectedTokens(head: Step): number {
  const counted = head.findLast((step) => step.given || reported.has(step));
  const tokens = reportedTokens(counted);
  if (!counted || tokens === undefined) return approximateTokens(head.bytes);
  return tokens + approximateTokens(head.bytes - counted.bytes);
}

/**
 * The most input tokens that a request for this conversation can have, since a token is at least one byte. An image or
 * a PDF counts as three times its estimate, and `fileFactor` times that for a model that charges more for files.
 */
export function tokenBound(head: Step, fileFactor: number = 1): number {
  const mostOf = ({ bytes, fileTokens }: Step): number => bytes + fileTokens * BYTES_PER_TOKEN * (fileFactor - 1);
  for (let step: Step | undefined = head; step; step = step.parent) {
    const tokens = reported.get(step) ?? upperBounds.get(step);
    if (tokens !== undefined) return tokens + mostOf(head) - mostOf(step) + MARGIN_TOKENS;
  }
  return mostOf(head) + FIRST_MARGIN_TOKENS;
}
