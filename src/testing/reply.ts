import { BYTES_PER_TOKEN, countTokens } from "./cache.js";
import type { CompleteReply, Quirk, ScriptedReply } from "./types.js";

/** Fills in a script's reply, and cuts it off at the request's cap as a model would be. */
export function complete(
  script: ScriptedReply,
  maxTokens: number | undefined,
  nextId: () => string,
): { reply: CompleteReply; outputTokens: number } {
  const text = script.json === undefined ? (script.text ?? "") : JSON.stringify(script.json);
  const deltas = typeof text === "string" ? (text.match(/[\s\S]{1,16}/gu) ?? []) : text;
  const toolCalls = (script.toolCalls ?? []).map(({ id = nextId(), name, args = {} }) => ({
    id,
    name,
    args: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const thinking = script.thinking ?? "";
  const outputTokens = Math.max(
    1,
    countTokens(thinking + deltas.join("") + toolCalls.map(({ name, args }) => name + args).join("")),
  );
  if (maxTokens !== undefined && outputTokens > maxTokens) {
    const kept = deltas.join("").slice(0, maxTokens * BYTES_PER_TOKEN);
    return {
      reply: { deltas: [kept.toWellFormed()], thinking: "", toolCalls: [], stop: "length" },
      outputTokens: maxTokens,
    };
  }
  const stop = script.stop ?? (toolCalls.length > 0 ? "tool-calls" : "end");
  return {
    reply: { deltas, thinking, toolCalls, stop, stopReason: script.stopReason },
    outputTokens,
  };
}

/** Arguments stream in two pieces, neither of which need be JSON. */
export function halves(text: string): [string, string] {
  const middle = Math.floor(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)];
}

export function namedEvent(type: string, fields: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

/** A count of input or output, or nothing where a quirk leaves it out. */
export function counted(side: "input" | "output", count: number, quirks: readonly Quirk[]): number | undefined {
  return quirks.includes(`no-${side}-count`) ? undefined : count;
}
