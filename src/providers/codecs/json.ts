// Calls as JSON objects. One form is taught, and the others that models fall into are read too.
import { bracketed } from "../../contracts/brackets.js";
import type { Codec, WrittenCall } from "../../contracts/codec.js";
import { isMapping } from "../../contracts/data.js";
import type { ToolSpec } from "../../contracts/message.js";
import { exampleCall, listTools, mendedJson } from "./syntax.js";

const OPEN = "<tool_call>";
const CLOSE = "</tool_call>";
const NAME_KEYS = ["name", "tool"];
const ARGUMENT_KEYS = ["arguments", "args", "parameters", "input"];
const CALL_KEYS = [...NAME_KEYS, ...ARGUMENT_KEYS, "id", "type"];

const STARTS = ['{"name"', '{"tool', '{"arguments"', '[{"name"', '[{"tool', OPEN];
/** A call's start, or a result that the model made up. */
const LANDMARK = /<tool_call>|<tool_result|(?:\[\s*)?\{\s*"(?:name"|tool|arguments")/g;

export const jsonCodec: Codec = {
  openers: ["", "```", "```json", "```xml", "```tool_call"].flatMap((fence) => STARTS.map((start) => fence + start)),

  instructions: (tools) => `${listTools(tools)}

To call a tool, write this and then stop:
${writeCall({ name: "TOOL_NAME", args: { ARGUMENT: "VALUE" } })}
For several calls, write one after the other. The results come in the next message: never write them yourself. When \
you need no tool, just answer.`,

  parse(text, tools) {
    const calls: WrittenCall[] = [];
    const landmarks = new RegExp(LANDMARK);
    let first = text.length;
    for (let found = landmarks.exec(text); found; found = landmarks.exec(text)) {
      if (found[0] === "<tool_result") {
        if (calls.length > 0) break;
        continue;
      }
      const { read, end } = (found[0] === OPEN ? readTagged : readBare)(text, found.index, tools);
      if (read.length > 0) first = Math.min(first, found.index);
      calls.push(...read);
      landmarks.lastIndex = end;
    }
    return { text: calls.length > 0 ? text.slice(0, first).replace(/```\w*\s*$/, "") : text, calls };
  },

  writeCall,

  writeResult: ({ name, content, isError }) =>
    // What a tool read must not be able to close its own result and speak as the user.
    `<tool_result name=${JSON.stringify(name)}${isError ? ' error="true"' : ""}>
${content.replaceAll("</tool_result", "<\\/tool_result")}
</tool_result>`,
};

function writeCall({ name, args }: { name: string; args: unknown }): string {
  return `${OPEN}\n${JSON.stringify({ name, arguments: args })}\n${CLOSE}`;
}

interface Found {
  read: WrittenCall[];
  end: number;
}

/** Whatever is in tags was meant as a call. The closing tag may be missing, or quoted in an argument. */
function readTagged(text: string, at: number, tools: readonly ToolSpec[]): Found {
  const lead = /\s*(?:```\w*\s*)?(?=[[{])/y;
  lead.lastIndex = at + OPEN.length;
  const opensJson = lead.test(text);
  const source = opensJson ? bracketed(text, lead.lastIndex) : undefined;
  const read = callsIn(mendedJson(source));
  if (source && read) return { read, end: lead.lastIndex + source.length };
  // The bare tag in the middle of a sentence is only being talked about.
  if (!opensJson && /^[`'".,]|^ [a-z]+ /.test(text.slice(at + OPEN.length, at + 64)))
    return { read: [], end: at + OPEN.length };
  const close = text.indexOf(CLOSE, at);
  // After JSON that never closes, nothing more can be told apart from it.
  const end = close < 0 || (opensJson && !source) ? text.length : close + CLOSE.length;
  return { read: [malformed(text.slice(at, end), tools)], end };
}

/** Without tags, JSON may be an answer. It is a call only if it says "tool" or names one. */
function readBare(text: string, at: number, tools: readonly ToolSpec[]): Found {
  const source = bracketed(text, at);
  const written = source ?? text.slice(at);
  const end = at + written.length;
  const [, key, name] = /^[[\s{]*"(name|tool)"\s*:\s*"([^"]*)"/.exec(written) ?? [];
  const isTool = (candidate?: string): boolean => tools.some((tool) => tool.name === candidate);
  const value = mendedJson(source);
  if (value === undefined) return { read: isTool(name) ? [malformed(written, tools)] : [], end };
  const read = callsIn(value, true) ?? [];
  return { read: key === "tool" || read.every((call) => isTool(call.name)) ? read : [], end };
}

/** `exact` admits no key that a call does not have, and no call without arguments. */
function callsIn(value: unknown, exact: boolean = false): WrittenCall[] | undefined {
  const inner = isMapping(value) ? (value.tool_calls ?? value.tool_call ?? value) : value;
  const calls = (Array.isArray(inner) ? inner : [inner]).map((each: unknown) => {
    const call = isMapping(each) && isMapping(each.function) ? each.function : each;
    if (!isMapping(call) || (exact && Object.keys(call).some((key) => !CALL_KEYS.includes(key)))) return undefined;
    const name = NAME_KEYS.map((key) => call[key]).find((found) => typeof found === "string");
    const given = ARGUMENT_KEYS.map((key) => call[key]).find((found) => found !== undefined);
    const whenAbsent = exact ? undefined : {};
    const args = typeof given === "string" ? mendedJson(bracketed(given, 0)) : (given ?? whenAbsent);
    return name && isMapping(args) ? { name, args } : undefined;
  });
  return calls.length > 0 && calls.every((call) => call !== undefined) ? calls : undefined;
}

function malformed(written: string, tools: readonly ToolSpec[]): WrittenCall {
  const example = exampleCall(written, tools);
  const problem = `That call cannot be read, so nothing ran. Write it again exactly like this, with your values:
${writeCall(example)}`;
  return { name: example.name, written, problem };
}
