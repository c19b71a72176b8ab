import type { TraceStep } from "../types.js";
import { advanced, contentsOf, distinct, type Fact, GAP, MARKS, NOTHING, safeFor } from "./facts.js";

const MAX_TEXT_LENGTH = 400;

const SQL =
  /\b(select\s[\s\S]*\bfrom|insert\s+(or\s+\w+\s+)?into|update\s[\s\S]*\bset|delete\s+from|where|order\s+by|(drop|create|alter)\s+table)\s|^\s*select\s/i;
const MARKUP = /<\/?[a-z][a-z0-9]*[\s/>]/i;
/** Input chooses an address's host only if no more than this comes before it, such as `https://`. */
const BEFORE_HOST = /^([a-z]+:)?\/{0,2}$/i;
const PLACEHOLDER = /%(?:\(\w+\))?[-+ #0-9.]*[a-z]|\$?\{[^{}]*\}/gi;
const NUMERIC_PLACEHOLDER = /^%.*[difx]$|:[^}]*[dfx]\}$/;
const FIXED_HOST = safeFor(["redirect", "ssrf"]);

/** The string that is made of these parts. Its text says whether input lands in SQL or HTML, or after a fixed host. */
export function joined(parts: readonly Fact[], place: Omit<TraceStep, "note">): Fact {
  const texts = parts.map((part) => part.text ?? GAP);
  const whole = texts.join("");
  const text = whole.slice(0, MAX_TEXT_LENGTH);
  if (parts.every((part) => !part.taints && !part.fields)) return { text };
  const shape = MARKS.text | (SQL.test(text) ? MARKS.sql : 0) | (MARKUP.test(whole) ? MARKS.markup : 0);
  const step = [{ ...place, note: "is built into a string" }];
  let before = "";
  const taints = parts.flatMap((part, index) => {
    const marks = shape | (BEFORE_HOST.test(before) ? 0 : FIXED_HOST);
    before = (before + texts[index]).slice(0, MAX_TEXT_LENGTH);
    return contentsOf(part).map((taint) => advanced(taint, marks, taint.marks & MARKS.text ? [] : step));
  });
  return { text, taints: distinct(taints) };
}

/** `pattern % values`, `pattern.format(values)` and the like. A numeric placeholder lets no text through. */
export function formatted(pattern: Fact, values: readonly Fact[], place: Omit<TraceStep, "note">): Fact {
  const placeholders = pattern.text?.match(PLACEHOLDER) ?? [];
  if (pattern.taints || placeholders.length === 0) return joined([pattern, ...values], place);
  const [first] = values;
  const items = values.length === 1 && first?.fields?.has("0") ? [...first.fields.values()] : values;
  const inOrder = placeholders.length === items.length && !placeholders.some((found) => /^\{\w/.test(found));
  const any: Fact = { taints: distinct(items.flatMap((item) => contentsOf(item))) };
  const parts = (pattern.text ?? "").split(PLACEHOLDER).flatMap((text, index): Fact[] => {
    const placeholder = placeholders[index];
    if (placeholder === undefined) return [{ text }];
    if (NUMERIC_PLACEHOLDER.test(placeholder)) return [{ text }, NOTHING];
    return [{ text }, inOrder ? (items[index] ?? NOTHING) : any];
  });
  // Only the start of a long pattern is kept, so values may belong to placeholders that are not seen.
  return joined(items.length > placeholders.length ? [...parts, any] : parts, place);
}
