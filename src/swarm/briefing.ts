import { counted } from "../contracts/format.js";
import { digest } from "../contracts/hash.js";
import type { Message } from "../contracts/message.js";
import { oneLine } from "../contracts/text.js";
import { bytesOf } from "../conversation/step.js";
import type { CheckedPatch } from "../edits/types.js";
import type { MessageHistory, Observation } from "./inputs.js";

const MAX_NAMED_FILES = 200;

/** The conversation of a phase that others fork. */
export interface Briefing {
  /** The same whenever the same conversation is replayed. */
  id: string;
  /** As it was, then a message that names the files which have changed since. */
  conversation: MessageHistory;
  /** The tool calls that it made. */
  observations: readonly Observation[];
  /** What it, and the briefings that it forked, changed. A fork that edits starts with those changes. */
  patches?: readonly CheckedPatch[];
  /** A digest of what its prompts and tool calls would show today. */
  view(): Promise<string>;
}

export function briefingOf(
  { conversation, observations }: Pick<Briefing, "conversation" | "observations">,
  changed: readonly string[],
  look: () => Promise<unknown>,
): Briefing {
  const { messages, tokens } = conversation;
  const id = digest(JSON.stringify(messages));
  let view: Promise<string> | undefined;
  const note = changed.length > 0 ? changeNote(changed) : undefined;
  return {
    id,
    observations,
    conversation: note
      ? { messages: [...messages, note], tokens: tokens && tokens + bytesOf(note) }
      : { messages, tokens },
    view() {
      view ??= look().then((seen) => digest(JSON.stringify([id, seen])));
      return view;
    },
  };
}

function changeNote(changed: readonly string[]): Message {
  const names = changed.slice(0, MAX_NAMED_FILES).map((path) => `- ${oneLine(path)}`);
  if (changed.length > MAX_NAMED_FILES) names.push(`- and ${counted(changed.length - MAX_NAMED_FILES, "other")}`);
  const lead =
    "These files have been edited, added or removed since the conversation above. Do not rely on what it says of them:";
  return { role: "user", content: [lead, ...names].join("\n") };
}
