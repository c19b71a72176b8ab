// What every service demands of a request. A check that fails throws, and the simulator answers 400 with its message.
import { z } from "zod";
import { isMapping } from "../contracts/data.js";
import type { SimulatedMessage } from "./types.js";

export const portableName: z.ZodString = z.string().regex(/^[\w-]{1,64}$/);

export function demand(holds: unknown, message: string): asserts holds {
  if (!holds) throw new Error(message);
}

export function shaped<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const parsed = schema.safeParse(body);
  if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
  return parsed.data;
}

/** Every call has its result straight after it, and every result has its call. */
export function demandPairedCalls(messages: readonly SimulatedMessage[]): void {
  let open = new Set<string | undefined>();
  for (const message of messages) {
    if (message.role === "tool")
      demand(open.delete(message.callId), `the result for ${message.callId} follows no such call`);
    else {
      demand(open.size === 0, `these calls have no result straight after them: ${[...open].join(", ")}`);
      open = new Set(message.toolCalls?.map(({ id }) => id));
    }
  }
  demand(open.size === 0, `these calls have no result: ${[...open].join(", ")}`);
}

const UNSUPPORTED_KEYWORDS = ["minimum", "maximum", "minLength", "maxLength", "maxItems", "oneOf", "allOf", "not"];

/** What the services ask of a schema that they hold an answer to. OpenAI also has no optional fields. */
export function demandStrictSchema(schema: unknown, allRequired: boolean): void {
  if (!isMapping(schema)) return;
  const { properties, required, items, anyOf = [] } = schema;
  for (const keyword of UNSUPPORTED_KEYWORDS) demand(!(keyword in schema), `the schema's ${keyword} is not supported`);
  const fields = isMapping(properties) ? properties : {};
  if (schema.type === "object") {
    demand(schema.additionalProperties === false, "the schema's additionalProperties must be false");
    const listed = Object.keys(fields).every((name) => Array.isArray(required) && required.includes(name));
    demand(listed || !allRequired, "the schema must list every property as required");
  }
  for (const inner of [...Object.values(fields), items, anyOf].flat()) demandStrictSchema(inner, allRequired);
}
