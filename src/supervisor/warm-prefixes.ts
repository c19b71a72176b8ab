import type { CacheRules } from "../contracts/provider.js";

interface Warmth<Follower> {
  warmUntil: number;
  /** Present while a leader is writing the prefix. */
  followers?: Follower[];
}

/** To be called once it is known whether a request has made its prefix readable. Gives those who waited for that. */
export type EndOfWrite<Follower> = (readable: boolean) => Follower[];

/**
 * Which shared prefixes are in a service's cache. The first request on a cold prefix leads, and the others wait until
 * they can read what it wrote. If it fails, one of them leads.
 */
export class WarmPrefixes<Follower> {
  readonly #prefixes = new WeakMap<object, Warmth<Follower>>();

  /** The list on which to wait, if a leader is writing this prefix now. */
  followersOf(prefix: object | undefined): Follower[] | undefined {
    return prefix && this.#prefixes.get(prefix)?.followers;
  }

  /** Notes that a request is being sent on this prefix. It leads if the prefix is cold. */
  send(prefix: object, { ttlMs }: CacheRules, now: number): EndOfWrite<Follower> {
    const warmth = this.#prefixes.get(prefix) ?? { warmUntil: 0 };
    this.#prefixes.set(prefix, warmth);
    let leads = warmth.warmUntil <= now;
    if (leads) warmth.followers = [];
    return (readable) => {
      if (readable) warmth.warmUntil = Math.max(warmth.warmUntil, now + ttlMs);
      if (!leads) return [];
      const { followers = [] } = warmth;
      leads = false;
      warmth.followers = undefined;
      return followers;
    };
  }
}
