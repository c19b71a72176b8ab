// Calls as labelled lines: Thought, Action, Action Input, Observation and Final Answer.
import { bracketed } from "../../contracts/brackets.js";
import type { WrittenCall } from "../../contracts/codec.js";
import { isMapping } from "../../contracts/data.js";
import type { ToolSpec } from "../../contracts/message.js";
import type { Reader, StreamingCodec, TextSink } from "./reader.js";
import { exampleCall, listTools, mendedJson } from "./syntax.js";

/** A label at the start of a line, perhaps in bold or as a heading, perhaps on the first line of a fence. */
const LABEL = /^(```\w{0,12}\r?\n)?[ \t*#]{0,8}(thought|action|final answer)\*{0,2}:\*{0,2}[ \t]?/i;
const SECTIONS = { thought: "thought", action: "action", "final answer": "answer" } as const;
/** More than the longest label. */
const LOOK_AHEAD = 48;
// These do not use `^`, which would also match after a U+2028 inside an argument.
const ACTION = /(?<![^\n])[ \t*#]*action\**:[* \t`"]*([\w.-]*)/gi;
const OBSERVATION = /\n[ \t*#]*observation\**:/i;

export const reactCodec: StreamingCodec = {
  instructions: (tools) => `${listTools(tools)}

To call a tool, write these three lines and then stop:
Thought: why you need it
${writeCall({ name: "TOOL_NAME", args: { ARGUMENT: "VALUE" } })}
The result comes in the next message, as an Observation: never write one yourself. When you need no tool, write:
Final Answer: your answer`,
  reader: (tools, output) => new LabelReader(tools, output),
  writeCall,
  writeResult: ({ content, isError }) => `Observation: ${isError ? "Error: " : ""}${content}`,
};

function writeCall({ name, args }: { name: string; args: unknown }): string {
  return `Action: ${name}\nAction Input: ${JSON.stringify(args)}`;
}

/** Thoughts stream as thinking and the answer as text. From the first action on, all is held until the end. */
class LabelReader implements Reader {
  #held = "";
  #section: "text" | "thought" | "action" | "answer" = "text";
  #lineStart = true;
  /** The labels began inside a fence, whose end is no part of the answer. */
  #fenced = false;

  constructor(
    private readonly tools: readonly ToolSpec[],
    private readonly output: TextSink,
  ) {}

  push(delta: string): void {
    this.#held += delta;
    this.#advance(true);
  }

  end(): WrittenCall[] {
    this.#advance(false);
    if (this.#section === "action") return readActions(this.#held, this.tools);
    const answer = this.#held.replace(/\n```\s*$/, "");
    if (answer) this.output.text(answer);
    return [];
  }

  #advance(more: boolean): void {
    while (this.#held && this.#section !== "action") {
      if (this.#section === "answer") {
        if (!this.#fenced) this.output.text(this.#take(this.#held.length));
        return;
      }
      if (this.#lineStart) {
        if (more && this.#held.length < LOOK_AHEAD) return;
        this.#lineStart = false;
        this.#readLabel();
      } else {
        const line = this.#take(this.#held.indexOf("\n") + 1 || this.#held.length);
        this.#lineStart = line.endsWith("\n");
        if (this.#section === "thought") this.output.thinking(line);
        else this.output.text(line);
      }
    }
  }

  #readLabel(): void {
    const [label, fence, name] = LABEL.exec(this.#held) ?? [];
    if (!label || !name) return;
    this.#fenced ||= fence !== undefined;
    this.#section = SECTIONS[name.toLowerCase() as keyof typeof SECTIONS];
    if (this.#section !== "action") this.#take(label.length);
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }
}

function readActions(text: string, tools: readonly ToolSpec[]): WrittenCall[] {
  // What follows an observation that the model made up rests on it.
  const [real = ""] = text.split(OBSERVATION, 1);
  const actions = [...real.matchAll(ACTION)];
  return actions.map(({ index, 1: name }, place) => {
    const written = real.slice(index, actions[place + 1]?.index).trim();
    const args = inputOf(written);
    if (name && isMapping(args)) return { name, args };
    const example = exampleCall(written, tools);
    const problem = `That action cannot be read, so nothing ran. Write it again exactly like this, with your values:
${writeCall(example)}`;
    return { name: example.name, written, problem };
  });
}

/** An action's arguments: none if it gives no input, and `undefined` if its input is not JSON. */
function inputOf(action: string): unknown {
  const brace = action.indexOf("{");
  if (brace >= 0) return mendedJson(bracketed(action, brace));
  const givesInput = /input\**:[*\s]*[^*\s`]/i.test(action);
  return givesInput ? undefined : {};
}
