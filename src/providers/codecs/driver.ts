// A codec wraps a driver: the service sees a conversation without tools, and the engine one with them.

import type { Codec, WrittenCall } from "../../contracts/codec.js";
import { bodyOfParts, filesOf } from "../../contracts/content.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import { callsOf, type Frame, type Message, type ReplyPart, type ToolCall, textOf } from "../../contracts/message.js";
import { type Driver, type DriverSpec, type Reply, replyOf } from "../../contracts/provider.js";
import { loadCodec } from "../extensions.js";
import { argumentsOf, newCallId } from "../json.js";
import { jsonCodec } from "./json.js";
import { reactCodec } from "./react.js";
import { type StreamingCodec, streaming } from "./reader.js";

export async function withCodec(driver: Driver, choice: NonNullable<DriverSpec["codec"]> | Codec): Promise<Driver> {
  const codec = choice === "react" ? reactCodec : streaming(choice === "json" ? jsonCodec : await loadCodec(choice));
  const frames = new WeakMap<Frame, Frame>();
  const plain = (frame: Frame): Frame => {
    if (frame.tools.length === 0) return frame;
    const known = frames.get(frame) ?? {
      ...frame,
      system: `${frame.system}\n\n${codec.instructions(frame.tools)}`.trimStart(),
      tools: [],
    };
    frames.set(frame, known);
    return known;
  };
  return {
    opening: (frame) => driver.opening(plain(frame)),
    message: (message, index, frame) => driver.message(inText(message, codec), index, plain(frame)),
    async send(request, sink, signal) {
      const { frame } = request;
      if (frame.tools.length === 0) return driver.send(request, sink, signal);
      const live = codec.reader(frame.tools, sink);
      const reply = await driver.send(
        // An answer held to a schema would leave no room for a call in text.
        { ...request, frame: plain(frame), answerSchema: undefined },
        { begin: () => sink.begin(), text: (delta) => live.push(delta), thinking: (delta) => sink.thinking(delta) },
        signal,
      );
      try {
        live.end();
        return decoded(reply, frame, codec);
      } catch (cause) {
        throw new TroupeError("config", `The codec failed: ${messageOf(cause)}`, {
          cause,
          fault: { tokens: reply.tokens, receipt: reply.receipt },
        });
      }
    },
  };
}

function inText(message: Message, codec: StreamingCodec): Message {
  if (message.role === "tool") {
    const written = message.results.map(({ parts: _files, ...result }) => codec.writeResult(result)).join("\n");
    return { role: "user", ...bodyOfParts([{ type: "text", text: written }, ...message.results.flatMap(filesOf)]) };
  }
  const calls = callsOf(message);
  if (message.role === "user" || calls.length === 0) return message;
  const written = calls.map(({ name, args, problem }) =>
    problem ? args : codec.writeCall({ name, args: argumentsOf(args) }),
  );
  const text = [textOf(message).trimEnd(), ...written].filter(Boolean).join("\n");
  const thinking = message.parts.filter((part) => part.type === "thinking");
  return { role: "assistant", parts: [...thinking, { type: "text", text }], stopReason: "end" };
}

/** The finished text is read afresh, since only its end may have shown that some of it was thinking. */
function decoded(reply: Reply, { tools }: Frame, codec: StreamingCodec): Reply {
  const { message } = reply;
  // A call that was cut off or refused must never run.
  if (message.stopReason === "length" || message.stopReason === "refusal") return reply;
  const read = { text: "", thinking: "" };
  const collect =
    (kind: keyof typeof read) =>
    (delta: string): void => {
      read[kind] += delta;
    };
  const reader = codec.reader(tools, { text: collect("text"), thinking: collect("thinking") });
  reader.push(textOf(message));
  const calls = reader.end().map(callOf);
  if (calls.length === 0 && read.text === textOf(message)) return reply;
  // A thought that nothing follows is all the answer there is.
  if (calls.length === 0 && !read.text.trim()) Object.assign(read, { text: read.thinking, thinking: "" });
  const parts: ReplyPart[] = message.parts.filter((part) => part.type === "thinking");
  for (const type of ["thinking", "text"] as const) if (read[type]) parts.push({ type, text: read[type] });
  return { ...reply, message: replyOf([...parts, ...calls, ...callsOf(message)], "end").message };
}

function callOf(call: WrittenCall): ToolCall {
  const identity = { type: "tool-call", id: newCallId(), name: call.name || "unknown" } as const;
  if ("problem" in call) return { ...identity, args: call.written, problem: call.problem };
  return { ...identity, args: JSON.stringify(call.args ?? {}) };
}
