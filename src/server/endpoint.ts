import type { Context, Hono } from "hono";
import { z } from "zod";
import { validated } from "../config/settings.js";
import { packageVersion } from "../contracts/package.js";
import { readBody } from "./body.js";
import { errorSchema } from "./schemas.js";

type PathParameters = Record<"id" | "agent" | "finding", string>;

/** One operation. Its route, its check of the input and its part of the OpenAPI document all come from here. */
export interface ApiEndpoint<Input = unknown> {
  id: string;
  method: "get" | "post";
  /** In Hono's syntax. */
  path: string;
  summary: string;
  input?: { from: "body" | "query" | "header"; schema: z.ZodType<Input> };
  /** 200 unless given. */
  status?: 202;
  /** The schema of what `handle` gives, or the media types of the response that it makes itself. */
  gives: z.ZodType | readonly string[];
  handle(request: { input: Input; params: PathParameters; context: Context }): unknown;
}

export function endpoint<Input>(definition: ApiEndpoint<Input>): ApiEndpoint {
  return definition;
}

async function inputOf({ input }: ApiEndpoint, { req }: Context): Promise<unknown> {
  if (!input) return undefined;
  if (input.from === "body") return validated(input.schema, await readBody(req.raw), "request");
  return validated(input.schema, input.from === "query" ? req.query() : req.header(), input.from);
}

export function mount(app: Hono, endpoints: readonly ApiEndpoint[]): void {
  for (const one of endpoints) {
    app.on(one.method, one.path, async (context) => {
      const params = context.req.param() as PathParameters;
      const answer = await one.handle({ input: await inputOf(one, context), params, context });
      return answer instanceof Response ? answer : context.json(answer, one.status);
    });
  }
}

function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  return { ...z.toJSONSchema(schema, { io: "input" }), $schema: undefined };
}

function contentOf(gives: ApiEndpoint["gives"]): object {
  if (gives instanceof z.ZodType) return { "application/json": { schema: jsonSchemaOf(gives) } };
  return Object.fromEntries(gives.map((type) => [type, {}]));
}

function operationOf({ id, path, summary, input, status, gives }: ApiEndpoint): object {
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const fields = input && input.from !== "body" ? jsonSchemaOf(input.schema).properties : undefined;
  const required = input?.schema.safeParse({}).success === false;
  return {
    operationId: id,
    summary,
    parameters: [
      ...inPath,
      ...Object.entries(fields ?? {}).map(([name, schema]) => ({ name, in: input?.from, schema })),
    ],
    requestBody: input?.from === "body" ? { required, content: contentOf(input.schema) } : undefined,
    responses: {
      [status ?? 200]: { description: summary, content: contentOf(gives) },
      default: { description: "A refusal or a failure.", content: contentOf(errorSchema) },
    },
  };
}

export function openApiDocument(endpoints: readonly ApiEndpoint[]): object {
  const paths: Record<string, object> = {};
  for (const one of endpoints) {
    const path = one.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [one.method]: operationOf(one) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Troupe", version: packageVersion() },
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    paths,
  };
}
