// What a seed decides: the work, the limits and the bad luck.
import { createHash } from "node:crypto";

const FAULTS = ["rate-limit", "rate-limit", "overloaded", "cut", "early-end", "stream-error"];
/** The names of the two lanes. */
export const SERVICES = ["default", "second"];

export function dice(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const upTo = (most: number) => Math.floor(next() * (most + 1));
  return {
    next,
    upTo,
    chance: (share: number) => next() < share,
    pick: (choices) => choices[upTo(choices.length - 1)],
    some: (least: number, most: number, make) => Array.from({ length: least + upTo(most - least) }, (_, n) => make(n)),
  };
}

/** A prompt is a name, then the tools that the model will call, one a turn. */
export function scenarioOf(seed: number) {
  const { upTo, chance, pick, some } = dice(seed);
  const task = (name: string) =>
    [name, ...some(0, 3, () => pick(["look", "change", "change", "delegate", "abandon"]))].join(" ");
  const mishaps = () =>
    some(0, 3, () => ({ afterEvents: upTo(90), what: pick(["kill-thread", "kill-thread", "cancel", "stop"]) }));
  return {
    slots: SERVICES.map(() => 1 + upTo(2)),
    usd: chance(0.6) ? 0.02 + upTo(30) / 100 : undefined,
    faultShares: SERVICES.map(() => pick([0, 0.1, 0.25])),
    roots: some(1, 3, (root) => ({
      id: `root${root}`,
      service: pick(SERVICES),
      prompts: some(1, 2, (n) => task(`root${root}-${n}`)),
      forks: some(0, 3, (n) => ({ prompt: task(`fork${root}-${n}`), service: pick([undefined, ...SERVICES]) })),
    })),
    /** Every life of the process sends all the work again, by its keys. All but the last are cut short. */
    lives: [
      ...some(0, 2, () => [...mishaps(), { afterEvents: 5 + upTo(90), what: pick(["close", "kill"]) }]),
      mishaps(),
    ],
  };
}

/** The model behind each lane. It calls the tools that its prompt names, and no two of its replies are alike. */
export function modelsOf(seed: number, note) {
  const { upTo, chance, pick } = dice(~seed);
  let replies = 0;
  return scenarioOf(seed).faultShares.map((share, lane) => ({
    fault: () => (chance(share) ? { type: pick(FAULTS), retryAfterMs: 5, afterEvents: upTo(2) } : undefined),
    ask(prompt: string, turn: number, messages: string) {
      const reply = `reply${++replies}`;
      const name = prompt.split(" ")[turn];
      note({ type: "asked", lane, reply, conversation: createHash("sha1").update(messages).digest("hex") });
      const toolCalls = name ? [{ name, args: { reply } }] : [];
      return { reply, thinking: "Hm. ".repeat(upTo(300)), toolCalls, delayMs: upTo(6) };
    },
    answered: (reply: string) => note({ type: "answered", lane, reply }),
  }));
}
