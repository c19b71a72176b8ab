import type { Codec, WrittenCall } from "../../contracts/codec.js";
import type { ToolSpec } from "../../contracts/message.js";
import type { ReplySink } from "../../contracts/provider.js";

export type TextSink = Pick<ReplySink, "text" | "thinking">;

/** Reads one reply as it streams. What it gives out does not depend on how the reply was split. */
export interface Reader {
  push(delta: string): void;
  /** Gives out what was held back, and the calls. */
  end(): WrittenCall[];
}

export interface StreamingCodec extends Omit<Codec, "parse" | "openers"> {
  reader(tools: readonly ToolSpec[], output: TextSink): Reader;
}

/** An opener is looked for in this many characters, whitespace included. */
const LOOK_AHEAD = 256;

/** Streams a reply up to the first of a codec's openers, and has the codec parse the rest at the end. */
export function streaming(codec: Codec): StreamingCodec {
  const openers = codec.openers?.map(squeeze);
  const initials = new Set(openers?.map((opener) => opener[0]));

  /** Where the first opener begins, or what may yet become one. */
  function find(text: string, more: boolean): { at: number; whole: boolean } {
    for (let at = 0; at < text.length; at++) {
      if (!initials.has(text[at])) continue;
      const ahead = squeeze(text.slice(at, at + LOOK_AHEAD));
      if (openers?.some((opener) => ahead.startsWith(opener))) return { at, whole: true };
      const open = more && text.length < at + LOOK_AHEAD;
      if (open && openers?.some((opener) => opener.startsWith(ahead))) return { at, whole: false };
    }
    return { at: text.length, whole: false };
  }

  return {
    instructions: (tools) => codec.instructions(tools),
    writeCall: (call) => codec.writeCall(call),
    writeResult: (result) => codec.writeResult(result),
    reader(tools, output) {
      let held = "";
      let opened = !openers;
      const release = (more: boolean): void => {
        const { at, whole } = find(held, more);
        if (at > 0) output.text(held.slice(0, at));
        held = held.slice(at);
        opened = whole;
      };
      return {
        push(delta) {
          held += delta;
          if (!opened) release(true);
        },
        end() {
          if (!opened) release(false);
          if (!opened) return [];
          const { text, calls } = codec.parse(held, tools);
          if (text) output.text(text);
          return calls;
        },
      };
    },
  };
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, "");
}
