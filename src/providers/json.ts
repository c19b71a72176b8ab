import { randomBytes } from "node:crypto";
import { isMapping } from "../contracts/data.js";

const LONE_SURROGATE = /\\ud[89a-f]/;

/** JSON in which half of a surrogate pair, which services refuse, has become U+FFFD. */
export function wireJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!LONE_SURROGATE.test(json)) return json;
  return JSON.stringify(value, (_key, field: unknown) => (typeof field === "string" ? field.toWellFormed() : field));
}

/** An object's fields, without its braces. */
export function fieldsOf(value: object): string {
  return wireJson(value).slice(1, -1);
}

/** A call's arguments as an object. What the model got wrong has been answered already, and is replayed as empty. */
export function argumentsOf(args: string): object {
  const value = jsonOrText(args);
  return isMapping(value) ? value : {};
}

export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Adds a streamed piece to a call's arguments. Some servers send `{}` first, in place of those that are to come. */
export function joinArguments(soFar: string, piece: string): string {
  return soFar === "{}" && piece.trim() ? piece : soFar + piece;
}

/** An id for a call that came without one, in the form that every service takes. */
export function newCallId(): string {
  return `call_${randomBytes(8).toString("hex")}`;
}

/** A pattern for the inside of a JSON string that has no escapes, and so stands for itself. */
export const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
