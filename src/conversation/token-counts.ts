// What services have reported of conversations' sizes, kept beside the steps that it is about.
import { approximateTokens } from "../contracts/text.js";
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

/** For a step of which only a longer request was reported. */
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

/** What a request for this conversation cannot exceed: a token is at least one byte. */
export function tokenBound(head: Step): number {
  for (let step: Step | undefined = head; step; step = step.parent) {
    const tokens = reported.get(step) ?? upperBounds.get(step);
    if (tokens !== undefined) return tokens + head.bytes - step.bytes + MARGIN_TOKENS;
  }
  return head.bytes + FIRST_MARGIN_TOKENS;
}
