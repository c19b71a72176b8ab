// A service's address and headers, and the small calls to it that do not stream. No SDK is used, since loading one
// takes a tenth of a second. The tests compare these requests with the SDKs' own.
import { TroupeError } from "../contracts/errors.js";
import type { Endpoint } from "../contracts/provider.js";
import { withhold } from "../process/environment.js";
import type { ProviderContext } from "./connection.js";
import { secretsIn, unreachable } from "./faults.js";
import { exchange, wholeReader } from "./http.js";
import { under } from "./network.js";

const COMMON_HEADERS = { accept: "application/json", "content-type": "application/json", "user-agent": "troupe" };

export interface Client {
  /** For a path under the base URL, or for a whole URL. */
  endpoint(path: string): Endpoint;
  /** A GET, or with a body a POST. Rejects with a `TroupeError`. */
  call(path: string, timeoutMs: number, body?: object): Promise<unknown>;
}

export function bearer(secret: string): Record<string, string> {
  return { authorization: `Bearer ${checkedSecret(secret)}` };
}

/** Refuses a secret that cannot go in a header, since the HTTP library's own error would quote it. */
export function checkedSecret(secret: string): string {
  if (/^[\x21-\x7e]+$/.test(secret)) return secret;
  throw new TroupeError("config", "The credential holds a space or a character outside ASCII. Copy it again.");
}

/** The user's `headers` override the provider's `own`. A query in `baseUrl` goes with every request. */
export function openClient(
  { settings, proxies }: ProviderContext,
  baseUrl: string,
  own: Record<string, string>,
): Client {
  const given = Object.entries(settings.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
  const headers = { ...COMMON_HEADERS, ...own, ...Object.fromEntries(given) };
  for (const secret of [...secretsIn(own), ...secretsIn(headers)]) withhold(secret);
  const endpoint = (path: string): Endpoint => ({
    url: URL.canParse(path) ? path : under(baseUrl, path),
    headers,
    proxies,
  });
  return {
    endpoint,
    async call(path, timeoutMs, body) {
      // Loaded before the timer starts, so that loading it does not count against the server.
      await import("./dispatcher.js");
      const signal = AbortSignal.timeout(timeoutMs);
      const reader = wholeReader(Number.POSITIVE_INFINITY, (answer, broken) => {
        if (broken) throw unreachable(baseUrl, broken);
        return answer;
      });
      try {
        return (await exchange(endpoint(path), body && [Buffer.from(JSON.stringify(body))], reader, signal)).value;
      } catch (error) {
        throw signal.aborted ? unreachable(baseUrl, `no answer in ${timeoutMs / 1000} s`) : error;
      }
    },
  };
}
