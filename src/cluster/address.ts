import { TroupeError } from "../contracts/errors.js";
import { withhold } from "../process/environment.js";

export interface RedisAddress {
  /** The URL without its password, for messages. */
  shown: string;
  options: { host: string; port: number; db: number; username?: string; password?: string; tls?: object };
}

const DEFAULT_PORT = 6379;

/** Reads a Redis URL. One that is wrong is never repeated, since it may hold a password. */
export function parseAddress(text: string): RedisAddress {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.hostname || !/^rediss?:$/.test(url.protocol) || !/^\/?\d*$/.test(url.pathname + url.search + url.hash))
    throw invalid();
  const password = decoded(url.password) || process.env.TROUPE_REDIS_PASSWORD || undefined;
  if (password) withhold(password);
  url.password = "";
  const options = {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || DEFAULT_PORT),
    db: Number(url.pathname.slice(1)),
    username: decoded(url.username) || undefined,
    password,
    tls: url.protocol === "rediss:" ? {} : undefined,
  };
  return { shown: url.href, options };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid();
  }
}

function invalid(): TroupeError {
  return new TroupeError(
    "config",
    "The Redis URL must be redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS. " +
      "Percent-encode the password, or put it in TROUPE_REDIS_PASSWORD.",
  );
}
