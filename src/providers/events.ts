// Turns a response's bytes into events for a decoder, and what the decoder makes of them into a reply or a failure.
import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { TroupeError } from "../contracts/errors.js";
import type { ReplyPart } from "../contracts/message.js";
import type { Endpoint, Reply, ReplySink } from "../contracts/provider.js";
import { cutOff, streamError, withoutSecrets } from "./faults.js";
import { type BodyReader, exchange, MAX_ERROR_BYTES } from "./http.js";
import { jsonOrText } from "./json.js";
import { rateLimitsOf } from "./rate-limits.js";

/** Reads one reply from a stream's events. */
export interface Decoder {
  /** Reads an event of plain text without parsing its JSON, in a quarter of the time. False for any other event. */
  takeRaw?(data: string): boolean;
  /** Takes one event's JSON. Gives it back, or the part that matters, if it is the service's error. */
  event(event: never): object | undefined;
  /** The model has begun to write, so that a failure from now on is billed. */
  hasOutput(): boolean;
  /** The reply, or nothing if its terminal event has not come. */
  end(): Reply | undefined;
}

/** Finds where events begin and end in a body, and gives each one's data. */
export type Framing = (onData: (data: string) => void) => { feed(chunk: Uint8Array): void; flush?(): void };

const serverSentEvents: Framing = (onData) => {
  const text = new StringDecoder();
  const parser = createParser({ onEvent: ({ data }) => onData(data) });
  return {
    feed: (chunk) => parser.feed(text.write(chunk)),
    // Some servers leave out the blank line after their last event.
    flush: () => parser.feed("\n\n"),
  };
};

/** `headers` are the request's, whose secrets no error may repeat. */
export function eventReader(
  decoder: Decoder,
  sink: ReplySink,
  headers: Readonly<Record<string, string>> = {},
  framing: Framing = serverSentEvents,
): BodyReader<Reply> {
  let begun = false;
  let opening = "";
  const frames = framing((data) => {
    if (!data) return;
    const taken = decoder.takeRaw?.(data) || data === "[DONE]";
    const failure = !taken && decoder.event(JSON.parse(data) as never);
    if (failure) throw streamError(withoutSecrets(failure, headers), decoder.hasOutput());
    if (!begun) sink.begin();
    begun = true;
  });
  return {
    feed(chunk) {
      readable(() => frames.feed(chunk));
      if (!begun && opening.length < MAX_ERROR_BYTES) opening += Buffer.from(chunk).toString();
    },
    end: (broken) =>
      readable(() => {
        if (broken === undefined) frames.flush?.();
        // A reply whose terminal event came is whole, however the connection ended.
        const reply = checkedReply(decoder);
        if (reply) return reply;
        if (!begun && !broken && /^\s*[<{]/.test(opening))
          throw notAStream(withoutSecrets(jsonOrText(opening), headers));
        throw cutOff(broken ?? "the stream ended before its last event");
      }),
  };
}

/** Reads an answer that came in one piece, as the events that would have carried it. */
export function readWhole(decoder: Decoder, eventsOf: () => readonly object[], sink: ReplySink): Reply {
  return readable(() => {
    sink.begin();
    for (const event of eventsOf()) {
      const failure = decoder.event(event as never);
      if (failure) throw streamError(failure, decoder.hasOutput());
    }
    const reply = checkedReply(decoder);
    if (!reply) throw cutOff("it has no end");
    return reply;
  });
}

function readable<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof TroupeError ? error : cutOff("one of its events cannot be read");
  }
}

/** Events are not validated one by one, for speed. What they add up to is, before it joins a conversation. */
function checkedReply(decoder: Decoder): Reply | undefined {
  const reply = decoder.end();
  if (reply && !reply.message.parts.every(isWellFormed)) throw new Error("A field has the wrong type.");
  return reply;
}

function isWellFormed(part: ReplyPart): boolean {
  const fields = part.type === "tool-call" ? [part.id, part.name, part.args] : [part.text];
  return fields.every((field) => typeof field === "string");
}

function notAStream(body: unknown): TroupeError {
  if (typeof body === "object" && body !== null && "error" in body) return streamError(body, false);
  return new TroupeError("config", "The service's answer is not a stream of events. Check base_url and provider.");
}

/** Posts a body and decodes the events that come back. */
export async function postForEvents(
  endpoint: Endpoint | undefined,
  chunks: Uint8Array[],
  decoder: Decoder,
  sink: ReplySink,
  signal: AbortSignal,
  framing?: Framing,
): Promise<Reply> {
  if (!endpoint) throw new TroupeError("config", "The provider has no endpoint.");
  const reader = eventReader(decoder, sink, endpoint.headers, framing);
  const { value: reply, headers } = await exchange(endpoint, chunks, reader, signal);
  const rateLimits = rateLimitsOf(headers);
  return rateLimits ? { ...reply, rateLimits } : reply;
}
