// One HTTP request. Its bytes go straight to undici's dispatch, and the response's straight to a reader.
import { StringDecoder } from "node:string_decoder";
import type { Dispatcher } from "undici";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { Endpoint } from "../contracts/provider.js";
import { type ResponseHeaders, serviceError, unreachable, withoutSecrets } from "./faults.js";
import { jsonOrText } from "./json.js";
import { NO_TIMEOUTS, rootCause } from "./network.js";

/** Each piece of a body costs a system call, so smaller ones are joined. A larger one, such as a shared prefix, is not copied. */
const JOIN_BELOW_BYTES = 32 * 1024;
export const MAX_ERROR_BYTES = 64 * 1024;
const MAX_REPLY_BYTES = 256 * 1024 * 1024;

let dispatchers: typeof import("./dispatcher.js") | undefined;

/** A response's body, in chunks that may be split at any byte. Both methods throw only `TroupeError`s. */
export interface BodyReader<Value> {
  feed(chunk: Uint8Array): void;
  /** `broken` says why the connection failed, if it did. */
  end(broken?: string): Value;
}

/** Collects the start of a body, and gives it to `read` as JSON or, if it is none, as text. */
export function wholeReader<Value>(
  maxLength: number,
  read: (body: unknown, broken?: string) => Value,
): BodyReader<Value> {
  const text = new StringDecoder();
  let said = "";
  return {
    feed(chunk) {
      if (said.length < maxLength) said += text.write(chunk);
    },
    end: (broken) => read(jsonOrText(said), broken),
  };
}

function refusalReader(status: number, headers: ResponseHeaders, endpoint: Endpoint): BodyReader<never> {
  return wholeReader(MAX_ERROR_BYTES, (body) => {
    throw serviceError(withoutSecrets(body, endpoint.headers), status, headers);
  });
}

/** A POST of the chunks, or with none a GET. `success` reads a 2xx; any other status rejects. No redirect is followed. */
export async function exchange<Value>(
  endpoint: Endpoint,
  chunks: Uint8Array[] | undefined,
  success: BodyReader<Value>,
  signal: AbortSignal,
): Promise<{ value: Value; headers: ResponseHeaders }> {
  dispatchers ??= await import("./dispatcher.js");
  const dispatcher = dispatchers.dispatcherFor(endpoint.proxies);
  signal.throwIfAborted();
  const { origin, pathname, search } = new URL(endpoint.url);
  const content = chunks ? postOf(endpoint, chunks) : { method: "GET", headers: endpoint.headers };

  return new Promise((resolve, reject) => {
    let request: Dispatcher.DispatchController | undefined;
    let reader = success;
    let headers: ResponseHeaders = {};
    let received = 0;
    const abort = (): void => {
      reject(signal.reason);
      request?.abort(signal.reason);
    };
    const finish = (error?: Error): void => {
      signal.removeEventListener("abort", abort);
      try {
        if (error && !request)
          throw unreachable(origin, rootCause(error) + (endpoint.proxies ? ", with a proxy set" : ""));
        resolve({ value: reader.end(error && messageOf(error)), headers });
      } catch (failure) {
        reject(failure);
      }
    };
    signal.addEventListener("abort", abort, { once: true });
    dispatcher.dispatch(
      { origin, path: pathname + search, ...content, ...NO_TIMEOUTS },
      {
        onRequestStart(controller) {
          request = controller;
          if (signal.aborted) abort();
        },
        onResponseStart(_controller, status, responseHeaders) {
          headers = responseHeaders;
          if (status >= 300) reader = refusalReader(status, headers, endpoint);
        },
        onResponseData(controller, chunk) {
          received += chunk.length;
          try {
            if (received > MAX_REPLY_BYTES)
              throw new TroupeError("service", "The reply is larger than any model writes.");
            reader.feed(chunk);
          } catch (error) {
            reject(error);
            controller.abort(error as Error);
          }
        },
        onResponseEnd: () => finish(),
        onResponseError: (_controller, error) => finish(error),
      },
    );
  });
}

function postOf(
  endpoint: Endpoint,
  chunks: Uint8Array[],
): Pick<Dispatcher.DispatchOptions, "method" | "headers" | "body"> {
  const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  const pieces = joinSmall(chunks);
  const body = pieces.length > 1 ? pieces.values() : pieces[0];
  const headers = { ...endpoint.headers, "content-length": String(size) };
  return { method: "POST", headers, body: body as Dispatcher.DispatchOptions["body"] };
}

function joinSmall(chunks: Uint8Array[]): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  let small: Uint8Array[] = [];
  for (const chunk of chunks) {
    if (chunk.length < JOIN_BELOW_BYTES) small.push(chunk);
    else {
      pieces.push(Buffer.concat(small), chunk);
      small = [];
    }
  }
  return [...pieces, Buffer.concat(small)].filter((piece) => piece.length > 0);
}
