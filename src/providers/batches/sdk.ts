// What both vendors' SDKs need in order to make their calls as Troupe's own requests are made.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import type { BatchStatus } from "../../contracts/batch.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import type { Endpoint } from "../../contracts/provider.js";
import { serviceError, unreachable, withoutSecrets } from "../faults.js";
import { fetchVia, rootCause, showUrl } from "../network.js";

/** The causes with which a connection fails before anything is sent. */
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH"];

export interface SdkOptions {
  apiKey: string;
  baseURL: string;
  maxRetries: number;
  logLevel: "off";
  fetch: typeof fetch;
}

/** The SDK makes the paths and bodies. The headers are the service's own, so that it adds nothing from the environment. */
export function sdkOptions(base: Endpoint): SdkOptions {
  const send = async (input: string | URL | Request, init?: RequestInit): Promise<unknown> => {
    const request = new Request(input, init);
    const url = new URL(request.url);
    for (const [name, value] of new URL(base.url).searchParams) url.searchParams.append(name, value);
    const headers = { ...base.headers, "content-type": request.headers.get("content-type") ?? "application/json" };
    const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
    return fetchVia(base.proxies, url.href, { method: request.method, headers, body, signal: init?.signal });
  };
  return {
    // With any key at all, an SDK does not look for one of its own.
    apiKey: "unused",
    baseURL: showUrl(base.url),
    // A submission that is repeated is billed twice.
    maxRetries: 0,
    logLevel: "off",
    // Without `Response`, an SDK makes a trial call to learn which class that is.
    fetch: Object.assign(send, { Response }) as typeof fetch,
  };
}

/** Makes an SDK's call, and turns its failure into the error that a live request would have had. */
export async function sdkCall<Value>(base: Endpoint, signal: AbortSignal, call: () => Promise<Value>): Promise<Value> {
  try {
    return await call();
  } catch (cause) {
    signal.throwIfAborted();
    if (cause instanceof TroupeError) throw cause;
    const { status, headers, error } = cause as { status?: number; headers?: Headers; error?: unknown };
    if (status === undefined) throw connectionError(base.url, cause);
    throw serviceError(
      withoutSecrets(error ?? messageOf(cause), base.headers),
      status,
      Object.fromEntries(headers ?? []),
    );
  }
}

function connectionError(url: string, cause: unknown): TroupeError {
  const why = rootCause(cause);
  if (NEVER_CONNECTED.includes(why)) return unreachable(url, why);
  return new TroupeError("service", `The service gave no answer that can be read (${why}).`, {
    fault: { retry: "again" },
  });
}

/** The batches that were made since `time`, from a vendor's list, which has the newest first. */
export async function listedSince<Batch>(
  time: number,
  list: AsyncIterable<Batch>,
  statusOf: (batch: Batch) => BatchStatus,
): Promise<BatchStatus[]> {
  const found: BatchStatus[] = [];
  for await (const batch of list) {
    const status = statusOf(batch);
    if (status.createdAt < time) break;
    found.push(status);
  }
  return found;
}

/** The values of a body that has one JSON value on each line. */
export async function* jsonLines(response: Response): AsyncGenerator<unknown> {
  if (!response.body) return;
  const input = Readable.fromWeb(response.body as ReadableStream);
  for await (const line of createInterface({ input })) if (line.trim()) yield JSON.parse(line);
}
