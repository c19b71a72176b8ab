import type { RequestInit, Response } from "undici";
import { TroupeError } from "../contracts/errors.js";
import type { Proxies } from "../contracts/provider.js";

/** Only `call_timeout_sec` limits how long a model may be silent. */
export const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 } as const;

/** The proxies that the environment names, as plain data for every thread, or nothing if it names none. */
export function proxiesFromEnvironment(): Proxies | undefined {
  const read = (name: string): string => process.env[name.toLowerCase()] || process.env[name] || "";
  const address = (name: string): string => {
    const given = read(name);
    const lacksScheme = given !== "" && !/^[a-z\d]+:\/\//i.test(given);
    const url = lacksScheme ? `http://${given}` : given;
    // The value is not quoted, since it may hold a password.
    if (url && !URL.canParse(url)) throw new TroupeError("config", `$${name} is not a URL.`);
    return url;
  };
  const proxies = { httpProxy: address("HTTP_PROXY"), httpsProxy: address("HTTPS_PROXY"), noProxy: read("NO_PROXY") };
  return proxies.httpProxy || proxies.httpsProxy ? proxies : undefined;
}

/** For calls that do not stream. A redirect is never followed: it could take the credential elsewhere. */
export async function fetchVia(proxies: Proxies | undefined, url: string, init: RequestInit): Promise<Response> {
  const { fetch } = (await import("undici")).default;
  const { dispatcherFor } = await import("./dispatcher.js");
  return fetch(url, { ...init, dispatcher: dispatcherFor(proxies), redirect: "manual" });
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** A URL without the parts that can hold a credential. */
export function showUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/$/, "");
}

/** The code, such as ECONNREFUSED, at the bottom of a chain of causes. */
export function rootCause(error: unknown): string {
  const { cause, code, message } = error as NodeJS.ErrnoException;
  if (typeof code === "string" && /^E[A-Z_]+$/.test(code)) return code;
  return cause instanceof Error ? rootCause(cause) : message;
}

/** The URL of a path under a base, with the queries of both. */
export function under(baseUrl: string, path: string): string {
  const { origin, pathname, search } = new URL(baseUrl);
  const query = path.includes("?") ? search.replace("?", "&") : search;
  return origin + pathname.replace(/\/$/, "") + path + query;
}
