// The fast path: bytes go straight to undici's dispatch, and events come straight from the parser.
import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { ReplyPart } from "../contracts/message.js";
import type { Endpoint, Reply, ReplySink } from "../contracts/provider.js";
import type { RateLimits } from "../contracts/usage.js";
import { cutOff, type ResponseHeaders, serviceError, unreachable, withoutSecret } from "./faults.js";
import { PATIENT, rootCause } from "./network.js";
import { rateLimitsOf } from "./rate-limits.js";

/** A smaller body is joined and written once. A larger one is written in its pieces, so a shared prefix is not copied. */
const JOIN_BELOW_BYTES = 32 * 1024;
const MAX_ERROR_BYTES = 64 * 1024;
const MAX_REPLY_BYTES = 256 * 1024 * 1024;

let dispatchers: typeof import("./dispatcher.js") | undefined;

/** Reads one reply from a stream's events. */
export interface Decoder {
  /** Takes an event of plain text straight from its source, which costs a quarter of parsing it. Says whether it did. */
  takeText?(data: string): boolean;
  /** Takes one event's JSON. Gives it back, or the part that matters, if it is the service's error. */
  event(event: never): object | undefined;
  /** The reply, or nothing if its terminal event has not come. */
  end(): Reply | undefined;
}

/** A response's body, in chunks that may be split at any byte. Both methods throw only `TroupeError`s. */
export interface BodyReader {
  feed(chunk: Uint8Array): void;
  /** `broken` says why the connection failed, if it did. */
  end(broken?: string): Reply;
}

export function eventReader(decoder: Decoder, sink: ReplySink, secret: string = ""): BodyReader {
  const text = new StringDecoder();
  let begun = false;
  let opening = "";
  const parser = createParser({
    onEvent({ data }) {
      if (!data || data === "[DONE]") return;
      const failure = !decoder.takeText?.(data) && decoder.event(JSON.parse(data) as never);
      if (failure) throw serviceError(withoutSecret(failure, secret));
      if (!begun) sink.begin();
      begun = true;
    },
  });
  const guarded = <T>(read: () => T): T => {
    try {
      return read();
    } catch (error) {
      throw error instanceof TroupeError ? error : cutOff("one of its events cannot be read");
    }
  };
  return {
    feed(chunk) {
      const piece = text.write(chunk);
      if (!begun && opening.length < MAX_ERROR_BYTES) opening += piece;
      guarded(() => parser.feed(piece));
    },
    end: (broken) =>
      guarded(() => {
        // Some servers leave out the blank line after their last event.
        if (broken === undefined) parser.feed("\n\n");
        // A reply whose terminal event came is whole, however the connection ended.
        const reply = decoder.end();
        if (reply && !reply.message.parts.every(isWellFormed)) throw new Error("A field has the wrong type.");
        if (reply) return reply;
        if (!begun && !broken && /^\s*[<{]/.test(opening)) throw notAStream(withoutSecret(jsonOrText(opening), secret));
        throw cutOff(broken ?? "the stream ended before its last event");
      }),
  };
}

/** Events are not validated one by one, for speed. What they add up to is, before it joins a conversation. */
function isWellFormed(part: ReplyPart): boolean {
  const fields = part.type === "tool-call" ? [part.id, part.name, part.args] : [part.text];
  return fields.every((field) => typeof field === "string");
}

function notAStream(body: unknown): TroupeError {
  if (typeof body === "object" && body !== null && "error" in body) return serviceError(body);
  return new TroupeError("config", "The service's answer is not a stream of events. Check base_url and provider.");
}

function refusalReader(status: number, headers: ResponseHeaders, secret: string): BodyReader {
  const text = new StringDecoder();
  let said = "";
  return {
    feed(chunk) {
      if (said.length < MAX_ERROR_BYTES) said += text.write(chunk);
    },
    end() {
      throw serviceError(withoutSecret(jsonOrText(said), secret), status, headers);
    },
  };
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Posts a body and decodes the server-sent events that come back. Redirects are not followed. */
export async function postForEvents(
  endpoint: Endpoint | undefined,
  chunks: Uint8Array[],
  decoder: Decoder,
  sink: ReplySink,
  signal: AbortSignal,
): Promise<Reply> {
  if (!endpoint) throw new TroupeError("config", "The provider has no endpoint.");
  dispatchers ??= await import("./dispatcher.js");
  const dispatcher = dispatchers.dispatcherFor(endpoint.proxies);
  signal.throwIfAborted();
  const { origin, pathname, search } = new URL(endpoint.url);
  const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  const pieces =
    size < JOIN_BELOW_BYTES ? Buffer.concat(chunks, size) : chunks.filter((chunk) => chunk.length > 0).values();
  const body = pieces as Dispatcher.DispatchOptions["body"];
  const headers = { ...endpoint.headers, "content-length": String(size) };
  const secret = endpoint.headers.authorization?.slice("Bearer ".length) ?? "";

  return new Promise((resolve, reject) => {
    let request: Dispatcher.DispatchController | undefined;
    let reader = eventReader(decoder, sink, secret);
    let received = 0;
    let rateLimits: RateLimits | undefined;
    const abort = (): void => {
      reject(signal.reason);
      request?.abort(signal.reason);
    };
    const finish = (error?: Error): void => {
      signal.removeEventListener("abort", abort);
      try {
        if (error && !request)
          throw unreachable(origin, rootCause(error) + (endpoint.proxies ? ", with a proxy set" : ""));
        const reply = reader.end(error && messageOf(error));
        resolve(rateLimits ? { ...reply, rateLimits } : reply);
      } catch (failure) {
        reject(failure);
      }
    };
    signal.addEventListener("abort", abort, { once: true });
    dispatcher.dispatch(
      { origin, path: pathname + search, method: "POST", headers, body, ...PATIENT },
      {
        onRequestStart(controller) {
          request = controller;
          if (signal.aborted) abort();
        },
        onResponseStart(_controller, status, responseHeaders) {
          if (status >= 300) reader = refusalReader(status, responseHeaders, secret);
          else rateLimits = rateLimitsOf(responseHeaders);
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
