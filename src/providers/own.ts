// Providers that work on neutral messages and events: a user's own, and the `claude` program.
import { z } from "zod";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { type Message, STOP_REASONS, type ToolCall } from "../contracts/message.js";
import { type Driver, type Provider, type ProviderEvent, replyOf } from "../contracts/provider.js";
import { cutOff, serviceError, streamError } from "./faults.js";
import { newCallId } from "./json.js";
import { meteringOf } from "./metering.js";
import { Prose } from "./think.js";

const count = z.number().nonnegative().default(0);
const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["text-delta", "thinking-delta"]), delta: z.string() }),
  z.object({ type: z.literal("tool-call"), id: z.string().optional(), name: z.string(), args: z.unknown().optional() }),
  z.object({
    type: z.literal("done"),
    stopReason: z.enum(STOP_REASONS).default("end"),
    usage: z
      .object({ inputTokens: count, outputTokens: count, cacheReadTokens: count, cacheWriteTokens: count })
      .optional(),
  }),
]);

export function providerDriver(provider: Provider): Driver {
  return {
    opening: () => ({ text: "[" }),
    message: (message, index) => ({ text: `${index > 0 ? "," : ""}${JSON.stringify(message)}` }),
    async send({ frame, history, maxTokens }, sink, signal) {
      const messages = JSON.parse(`${Buffer.concat(history.chunks())}]`) as Message[];
      const prose = new Prose(sink);
      const calls: ToolCall[] = [];
      let begun = false;
      try {
        for await (const given of provider.stream({ ...frame, messages, maxTokens }, { signal })) {
          signal.throwIfAborted();
          const event = checked(given);
          if (!begun) sink.begin();
          begun = true;
          if (event.type === "done") {
            const parts = [...prose.end(), ...calls];
            return { ...replyOf(parts, event.stopReason), ...meteringOf(event.usage, parts.length > 0) };
          }
          if (event.type === "tool-call") {
            const args = typeof event.args === "string" ? event.args : JSON.stringify(event.args ?? {});
            calls.push({ type: "tool-call", id: event.id || newCallId(), name: event.name, args });
          } else if (event.type === "text-delta") prose.text(event.delta);
          else prose.thinking(event.delta);
        }
      } catch (error) {
        signal.throwIfAborted();
        throw failureOf(error, begun);
      }
      signal.throwIfAborted();
      throw cutOff('the provider\'s stream ended without a "done" event');
    },
  };
}

function checked(event: ProviderEvent): z.output<typeof eventSchema> {
  const parsed = eventSchema.safeParse(event);
  if (parsed.success) return parsed.data;
  throw new TroupeError("config", `The provider gave an invalid event:\n${z.prettifyError(parsed.error)}`);
}

/** An error with an HTTP `status`, as the SDKs throw, is read like any service's. */
function failureOf(error: unknown, begun: boolean): TroupeError {
  if (error instanceof TroupeError) return error;
  const { status, code, name, kind, fault } = (error ?? {}) as Partial<TroupeError> & {
    status?: unknown;
    code?: unknown;
  };
  const message = messageOf(error);
  // A module may have loaded its own copy of the class.
  if (name === "TroupeError" && kind) return new TroupeError(kind, message, { fault });
  if (typeof status !== "number")
    return new TroupeError("service", `The provider failed: ${message}`, { cause: error });
  return begun ? streamError({ message, type: code, code: status }, true) : serviceError({ message, code }, status);
}
