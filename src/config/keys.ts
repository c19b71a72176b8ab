// Settings are camelCase in the library and snake_case in files. The schema tells a key from a name that a user chose.
import { z } from "zod";
import { isMapping } from "../contracts/data.js";
import { type Settings, settingsSchema } from "./settings.js";

export type SettingKey = keyof Settings;
export type SettingShape = z.core.JSONSchema.JSONSchema;

export const SETTING_KEYS = Object.keys(settingsSchema.shape) as SettingKey[];

export function snakeCase(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function shapeOf(key: SettingKey): SettingShape {
  return z.toJSONSchema(settingsSchema.shape[key], { io: "input", unrepresentable: "any" });
}

/** The forms that a value may take. */
export function formsOf(shape: SettingShape): SettingShape[] {
  return (shape.anyOf ?? shape.oneOf)?.flatMap(formsOf) ?? [shape];
}

/**
 * Converts a value from a file or a variable to what the schema expects: camelCase keys, and numbers and booleans for
 * their text. Each string goes through `expand` first, and an empty one counts as not set.
 */
export function fromText(value: unknown, shape: SettingShape, expand: (text: string) => string): unknown {
  const forms = formsOf(shape);
  if (typeof value === "string") return typed(expand(value), forms);
  if (Array.isArray(value)) {
    const items = forms.map((form) => form.items).find(isMapping) ?? {};
    return value.map((item) => fromText(item, items, expand) ?? item);
  }
  if (!isMapping(value)) return value ?? undefined;
  const fields = forms.flatMap((form) => Object.entries(form.properties ?? {}));
  const named = forms.map((form) => form.additionalProperties).find(isMapping);
  const entries = Object.entries(value).map(([name, inner]): [string, unknown] => {
    const [key, innerShape] = fields.find(([field]) => field === name || snakeCase(field) === name) ?? [name, named];
    return [key, fromText(inner, isMapping(innerShape) ? innerShape : {}, expand)];
  });
  return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
}

/** A variable can only hold text, so a number or a switch may come as text. */
function typed(text: string, forms: readonly SettingShape[]): unknown {
  // A form that is one fixed word, such as `auto`, does not make every value text.
  const types = forms.filter((form) => form.const === undefined).flatMap((form) => form.type ?? "string");
  if (text.trim() === "") return undefined;
  if (types.includes("string")) return text;
  if (types.includes("boolean") && /^(true|false)$/i.test(text.trim())) return /true/i.test(text);
  return Number.isFinite(Number(text)) ? Number(text) : text;
}
