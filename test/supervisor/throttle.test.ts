import { expect, test } from "vitest";
import { rateLimitsOf } from "../../src/providers/rate-limits.js";
import { Throttle } from "../../src/supervisor/throttle.js";

const SMALL = { expectedTokens: 10 };
const OVERLOADED = { retry: "throttle", overloaded: true };

/** Sends requests in waves that fill the slots. `refuses` gets how many the service has open, and the request's number. */
function play(throttle, requests, refuses) {
  const tally = { waves: 0, refused: 0, pausedMs: 0, mostSlots: 0 };
  // Stands for the gate, which always has requests waiting.
  const waiting = () => throttle.blocked.add(waiting);
  waiting();
  for (let done = 0; done < requests; tally.waves++) {
    const open = [];
    while (throttle.inFlight < throttle.limit && done + open.length < requests) {
      const slot = throttle.start(SMALL, 0);
      if (refuses(open.length, slot.number)) {
        tally.refused += 1;
        tally.pausedMs += throttle.refuse(slot, OVERLOADED, 0) ?? 0;
        throttle.end();
      } else open.push(slot);
    }
    for (const slot of open) {
      throttle.begin(slot, 0);
      throttle.succeed(slot, 10, undefined);
      throttle.end();
    }
    done += open.length;
    tally.mostSlots = Math.max(tally.mostSlots, throttle.limit);
  }
  return tally;
}

test("scattered overloads neither lower the limit nor pause the others", () => {
  const throttle = new Throttle({ maxConcurrent: 64 });
  expect(play(throttle, 640, (_, number) => number % 20 < 4)).toMatchObject({ waves: 10, pausedMs: 0 });
  expect(throttle.limit).toBe(64);
});

test.each([64, "auto"])(
  "with %s slots, a limit of 40 is found, seldom tested, and forgotten once it lifts",
  (maxConcurrent) => {
    const throttle = new Throttle({ maxConcurrent });
    const { waves, refused } = play(throttle, 1200, (open) => open >= 40);
    expect(waves).toBeLessThanOrEqual(32);
    expect(refused).toBeLessThan(36);
    play(throttle, 4000, () => false);
    expect(throttle.limit).toBeGreaterThanOrEqual(64);
  },
);

test("auto stops at 256 slots, and does not grow while replies wait in the server's own queue", () => {
  expect(play(new Throttle({ maxConcurrent: "auto" }), 2000, () => false).mostSlots).toBe(256);
  const queued = new Throttle({ maxConcurrent: "auto" });
  queued.blocked.add(() => {});
  for (let count = 0; count < 16; count++) queued.begin(queued.start(SMALL, 0), 21_000);
  expect(queued.limit).toBe(16);
});

test.each([
  ["auto", { overloaded: true }, 16],
  ["auto", {}, 4],
  [16, {}, 16],
])("with %s slots, one refusal of %o beside four open requests leaves %i slots", (maxConcurrent, fault, slots) => {
  const throttle = new Throttle({ maxConcurrent });
  for (let count = 0; count < 4; count++) throttle.start(SMALL, 0);
  throttle.refuse(throttle.start(SMALL, 0), fault, 0);
  expect(throttle.limit).toBe(slots);
});

test("after an outage the limit comes back, ever faster", () => {
  const throttle = new Throttle({ maxConcurrent: 64 });
  expect(play(throttle, 1, (_, number) => number <= 8).pausedMs).toBeGreaterThan(0);
  expect(throttle.limit).toBe(1);
  play(throttle, 100, () => false);
  expect(throttle.limit).toBe(64);
});

test.each([
  [{ retryAfterMs: 400 }, 400],
  [{ retryAfterMs: 400, overloaded: true }, 0],
])("after %o the others wait %i ms", (fault, waitMs) => {
  const throttle = new Throttle({ maxConcurrent: 4 });
  throttle.refuse(throttle.start(SMALL, 0), fault, 0);
  expect(throttle.waitMs(SMALL, 0)).toBe(waitMs);
});

test("a rate frees room after a minute", () => {
  const throttle = new Throttle({ maxConcurrent: 64, requestsPerMinute: 1 });
  throttle.start(SMALL, 0);
  expect([throttle.waitMs(SMALL, 20_000), throttle.waitMs(SMALL, 60_000)]).toEqual([40_000, 0]);
});

const anthropic = (measure, limit, remaining, reset) => ({
  date: "Sat, 26 Dec 2026 10:00:00 GMT",
  [`anthropic-ratelimit-${measure}-limit`]: limit,
  [`anthropic-ratelimit-${measure}-remaining`]: remaining,
  [`anthropic-ratelimit-${measure}-reset`]: reset,
});
const openAi = (measure, limit, remaining, reset) => ({
  [`x-ratelimit-limit-${measure}`]: limit,
  [`x-ratelimit-remaining-${measure}`]: remaining,
  [`x-ratelimit-reset-${measure}`]: reset,
});

test.each([
  ["requests, of which the last is in flight", anthropic("requests", "60", "1", "2026-12-26T10:00:59Z"), 1000],
  ["input tokens", anthropic("input-tokens", "600", "0", "2026-12-26T10:01:00Z"), 2000],
  ["tokens, with a duration", openAi("tokens", "1200", "0", "2m0s"), 2000],
  ["room to spare", openAi("requests", "60", "30", "30s"), 0],
  ["a day's limit, which the service may refuse itself", openAi("requests", "10", "0", "24h"), 0],
  ["nonsense", openAi("requests", "many", "-1", "soon"), 0],
])("the service's headers pace the next request: %s", (_, headers, waitMs) => {
  const throttle = new Throttle({ maxConcurrent: 4 });
  const first = throttle.start(SMALL, 0);
  throttle.start(SMALL, 0);
  throttle.succeed(first, 10, rateLimitsOf(headers));
  expect(throttle.waitMs(SMALL, 0)).toBe(waitMs);
});
