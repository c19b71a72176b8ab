import { z } from "zod";
import { bracketed } from "../contracts/brackets.js";
import { joinBodies } from "../contracts/content.js";
import { isMapping, valueAt } from "../contracts/data.js";
import { messageOf } from "../contracts/errors.js";
import { digest } from "../contracts/hash.js";
import type { JsonSchema, MessageBody } from "../contracts/message.js";
import { jsonSchemaOf } from "../contracts/tool.js";

const MAX_PROBLEM_LENGTH = 4000;
/** A closing tag in the middle of a line of text is only being quoted. */
const THINKING = /^[\s\S]*?<\/think>(?=[ \t]*[\r\n[{`])/;

export type Reading = { ok: true; output: unknown } | { ok: false; problem: string };

const jsonSchemas = new WeakMap<z.ZodType, JsonSchema>();
const instructions = new WeakMap<z.ZodType, string>();

export function cachedJsonSchema(schema: z.ZodType): JsonSchema {
  const json = jsonSchemas.get(schema) ?? jsonSchemaOf(schema);
  jsonSchemas.set(schema, json);
  return json;
}

const hashes = new WeakMap<z.ZodType, string>();

/** Equal for schemas that ask the same of a model. Having none is a schema too. */
export function schemaHashOf(schema: z.ZodType | undefined): string {
  if (!schema) return "none";
  const hash = hashes.get(schema) ?? digest(JSON.stringify(cachedJsonSchema(schema)));
  hashes.set(schema, hash);
  return hash;
}

/** The schema goes in the new message, where it leaves alone the prefix that branches share. */
export function withSchema(prompt: MessageBody, schema: z.ZodType): MessageBody {
  const instruction =
    instructions.get(schema) ??
    `Give your final answer as one JSON value, with no other text, that fits this JSON Schema:\n${JSON.stringify(cachedJsonSchema(schema))}`;
  instructions.set(schema, instruction);
  return joinBodies(prompt, instruction);
}

export function repairRequest(problem: string): string {
  return `That answer cannot be used:\n${problem}\n\nReply with the whole corrected JSON value and nothing else.`;
}

/** Finds the JSON in a finished reply and validates it. The schema's refinements may be async. */
export async function readAnswer(text: string, schema: z.ZodType): Promise<Reading> {
  let value: unknown;
  try {
    value = await findJson(text);
  } catch (error) {
    return { ok: false, problem: `It is not valid JSON: ${messageOf(error)}` };
  }
  let parsed = await schema.safeParseAsync(value);
  if (!parsed.success && dropRefusedNulls(value, parsed.error)) parsed = await schema.safeParseAsync(value);
  if (parsed.success) return { ok: true, output: parsed.data };
  return { ok: false, problem: z.prettifyError(parsed.error).slice(0, MAX_PROBLEM_LENGTH) };
}

/** OpenAI's strict format has no optional fields, so a model writes null for one that it leaves out. */
function dropRefusedNulls(value: unknown, { issues }: z.ZodError): boolean {
  let dropped = false;
  for (const { path } of issues) {
    const holder = valueAt(value, path.slice(0, -1).map(String));
    const field = String(path.at(-1));
    if (!isMapping(holder) || holder[field] !== null) continue;
    delete holder[field];
    dropped = true;
  }
  return dropped;
}

async function findJson(reply: string): Promise<unknown> {
  const text = reply.replace(THINKING, "").trim();
  const fenced = text.split(/^```.*$/m).filter((_, index) => index % 2 === 1);
  const { span, closed } = longestSpan(text);
  let failure: unknown;
  for (const candidate of [reply, text, ...fenced.reverse(), span]) {
    try {
      return JSON.parse(candidate);
    } catch (error) {
      failure = error;
    }
  }
  // Only slips of syntax are mended. Closing what the model left open would pass half an answer off as whole.
  if (!closed) throw failure;
  const { jsonrepair } = await import("jsonrepair");
  return JSON.parse(jsonrepair(span));
}

/** Of the outermost pairs of brackets, the longest: the prose round an answer may hold a "[1]" or a "{id}". */
function longestSpan(text: string): { span: string; closed: boolean } {
  let longest: { span: string; closed: boolean } | undefined;
  const opener = /[[{]/g;
  for (let found = opener.exec(text); found; found = opener.exec(text)) {
    const whole = bracketed(text, found.index);
    const span = whole ?? text.slice(found.index);
    if (span.length >= (longest?.span.length ?? 0)) longest = { span, closed: whole !== undefined };
    opener.lastIndex = found.index + span.length;
  }
  return longest ?? { span: text, closed: false };
}
