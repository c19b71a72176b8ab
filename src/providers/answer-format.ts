// The part of JSON Schema that services can hold a model to. What it leaves out, such as bounds, is checked locally.
import { isMapping } from "../contracts/data.js";
import type { JsonSchema } from "../contracts/message.js";

/** Anthropic's limits, and OpenAI's on depth. */
const MAX_OPTIONAL_FIELDS = 24;
const MAX_UNIONS = 16;
const MAX_DEPTH = 10;

/** Keywords that change a value's shape, and that not every service has. */
const UNSUPPORTED = ["$ref", "allOf", "not", "if", "prefixItems", "patternProperties"];

/**
 * The schema in the strict form, or nothing if that would rule out a valid answer. OpenAI's form has no optional
 * fields, so with `optional: "null"` the model writes null for one that it would have left out.
 */
export function strictSchema(schema: JsonSchema | undefined, optional: "omitted" | "null"): JsonSchema | undefined {
  const used = { optionalFields: 0, unions: 0 };
  let expressible = true;

  /** Notes that a part of the schema has no strict form, and gives a stand-in for it. */
  function inexpressible(): JsonSchema {
    expressible = false;
    return {};
  }

  function strict(node: unknown, depth: number, inUnion: boolean): JsonSchema {
    if (!isMapping(node) || depth > MAX_DEPTH) return inexpressible();
    if (UNSUPPORTED.some((keyword) => keyword in node)) return inexpressible();
    const { type, description } = node;
    const choices = node.anyOf ?? node.oneOf;
    if (Array.isArray(choices) || Array.isArray(type)) used.unions += 1;
    if (Array.isArray(choices)) return { description, anyOf: choices.map((choice) => strict(choice, depth, true)) };
    if (type === undefined) return inexpressible();
    const types = [type].flat();
    return {
      type,
      description,
      enum: "const" in node ? [node.const] : node.enum,
      ...(types.includes("array") && { items: strict(node.items, depth + 1, inUnion) }),
      ...(types.includes("object") && strictObject(node, depth, inUnion)),
    };
  }

  function strictObject(node: JsonSchema, depth: number, inUnion: boolean): JsonSchema {
    if (!isMapping(node.properties) || node.additionalProperties) return inexpressible();
    const required = Array.isArray(node.required) ? node.required : [];
    const fields = Object.entries(node.properties).map(([name, field]): [string, JsonSchema] => {
      const shape = strict(field, depth + 1, inUnion);
      if (required.includes(name)) return [name, shape];
      used.optionalFields += 1;
      if (optional === "omitted") return [name, shape];
      // In a union, local validation could not tell which null to drop.
      if (inUnion) return [name, inexpressible()];
      return [name, { anyOf: [shape, { type: "null" }] }];
    });
    return {
      properties: Object.fromEntries(fields),
      required: optional === "omitted" ? required : fields.map(([name]) => name),
      additionalProperties: false,
    };
  }

  if (schema?.type !== "object") return undefined;
  const converted = strict(schema, 1, false);
  const tooComplex = optional === "omitted" && (used.optionalFields > MAX_OPTIONAL_FIELDS || used.unions > MAX_UNIONS);
  return expressible && !tooComplex ? converted : undefined;
}
