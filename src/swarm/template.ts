import { escapeRegex, oneLine } from "../contracts/text.js";

/** Literal text, or the path of a value to insert. */
export type TemplatePart = string | readonly string[];

const WORD = String.raw`[\p{L}\p{M}\p{N}_-]+`;
/** A key that is not one word, such as a column's name, is written `item["Ticket text"]`. */
const QUOTED_KEY = String.raw`\["[^"]*"\]`;
const KEY = new RegExp(`${QUOTED_KEY}|${WORD}`, "gu");
const TAG = new RegExp(String.raw`\{\{\s*(?:"([^"]*)"|(${WORD}(?:\.${WORD}|${QUOTED_KEY})*))\s*\}\}`, "uy");

/** Splits a template at each `{{ a.b }}`. `{{ "{{" }}` stands for the quoted text. Throws on any other `{{`. */
export function parseTemplate(template: string): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let from = 0;
  for (let open = template.indexOf("{{"); open >= 0; open = template.indexOf("{{", from)) {
    TAG.lastIndex = open;
    const [tag, quoted = "", path] = TAG.exec(template) ?? [];
    if (tag === undefined) {
      const near = oneLine(template.slice(open, open + 200), 40);
      throw new Error(
        `cannot read "${near}". Write {{ a.name }} or {{ a["some name"] }} for a value, or {{ "{{" }} for the braces themselves.`,
      );
    }
    parts.push(template.slice(from, open), path === undefined ? quoted : keysOf(path));
    from = open + tag.length;
  }
  return [...parts, template.slice(from)].filter((part) => part !== "");
}

function keysOf(path: string): string[] {
  return (path.match(KEY) ?? []).map((key) => (key.startsWith("[") ? key.slice(2, -2) : key));
}

/** Matches the tag of a path that `parseTemplate` gave. */
export function tagPattern(path: readonly string[]): RegExp {
  const keys = path.map(escapeRegex);
  return new RegExp(String.raw`\{\{\s*${keys.join('[.[\\]"]+')}(?:"\])?\s*\}\}`);
}

/** Adds fields that a prompt may name, and that `{{ item }}` does not show. Each is worked out when it is asked for. */
export function withHiddenFields<Value extends object>(value: Value, fields: Record<string, () => unknown>): Value {
  const copy = { ...value };
  for (const [name, get] of Object.entries(fields)) Object.defineProperty(copy, name, { get });
  return copy;
}

/** A value as a prompt shows it: text as it is, anything else as JSON, with a list's entries one to a line. */
export function show(value: unknown): string {
  if (typeof value === "string") return value;
  if (!Array.isArray(value) || value.length === 0) return JSON.stringify(value) ?? "";
  return `[\n${value.map((entry) => JSON.stringify(entry)).join(",\n")}\n]`;
}
