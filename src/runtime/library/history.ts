// A conversation as programs give it to `spawn`, and get it from `messages`.
import { z } from "zod";
import type { Content } from "../../contracts/content.js";
import { decodeContent, encodeContent } from "../../contracts/encode-content.js";
import { TroupeError } from "../../contracts/errors.js";
import { type Message, textOf } from "../../contracts/message.js";
import { said, writtenMessages } from "../../conversation/conversation.js";

export interface HistoryEntry {
  role: "user" | "assistant";
  /** Only a user's may hold files. */
  content: Content;
}

export const historySchema = z.array(
  z.object({
    role: z.enum(["user", "assistant"]),
    content: z.custom<Content>((given) => typeof given === "string" || Array.isArray(given), "Expected text or parts"),
  }),
);

export function messageFrom({ role, content }: HistoryEntry): Message {
  const body = encodeContent(content);
  if (role === "user") return { role, ...body };
  if (body.parts) throw new TroupeError("config", "An assistant's entry in history cannot hold a file.");
  return said(body.content);
}

/** The prompts and the written answers. */
export function historyOf(messages: readonly Message[]): HistoryEntry[] {
  return writtenMessages(messages).flatMap((message): HistoryEntry[] => {
    if (message.role === "user") return [{ role: "user", content: decodeContent(message) }];
    return message.role === "assistant" ? [{ role: "assistant", content: textOf(message) }] : [];
  });
}
