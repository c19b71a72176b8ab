import { z } from "zod";
import { budgetSchema } from "../config/settings.js";
import type { JsonSchema } from "../contracts/message.js";
import { READ_CHOICES } from "../contracts/role.js";
import { DEFAULT_PLAN_TOOLS } from "../tools/names.js";
import { answerSchema } from "./answer-schema.js";

const MAX_PHASES = 64;

const text = z.string().regex(/\S/, "Expected some text");
const count = z.number().int().positive();

function checkKeys(what: string): {
  check: z.ZodOptional<z.ZodString>;
  check_fails_first: z.ZodOptional<z.ZodBoolean>;
  check_timeout_sec: z.ZodOptional<z.ZodNumber>;
} {
  return {
    check: text.optional().describe(`A command that must pass on ${what}. It runs in the sandbox.`),
    check_fails_first: z.boolean().optional().describe("The check is meant to fail on the untouched files."),
    check_timeout_sec: z.number().positive().optional().describe("How long the check may run. Default: 300."),
  };
}

const phaseSchema = z.strictObject({
  id: z
    .string()
    .regex(/^[A-Za-z][\w-]{0,63}$/, 'Expected a letter, then up to 63 letters, digits, "_" or "-"')
    .describe("The name by which other phases, and the result's outputs, know it."),
  prompt: z
    .string('Expected text. Put it in quotes if it begins with "{{"')
    .regex(/\S/, "Expected some text")
    .describe("The template of each task's message."),
  opening: text
    .optional()
    .describe(
      "A template that goes before the prompt. Findings in one place share it, and the service caches it once.",
    ),
  fork: text.optional().describe("Branch from this phase's warm conversation, by default on its service and model."),
  each: text
    .optional()
    .describe(
      "One task for each of repo.shards, repo.files, repo.routes, inputs.NAME or a list in another phase's output.",
    ),
  take: z
    .enum(["first", "rest"])
    .optional()
    .describe("Only the first item of a repo list, which other phases may then fork, or all but the first."),
  edits: z.boolean().optional().describe("Each task may change files, in a tree of its own. Its result is a patch."),
  ...checkKeys("each task's tree"),
  output: z
    .union([text, z.record(z.string(), z.unknown())], { error: "Expected an output's name or a JSON Schema" })
    .optional()
    .describe("A built-in output's name, or a JSON Schema. Without it the answer is prose."),
  service: text.optional().describe("A name from the setting services, if not the default service."),
  model: text.optional().describe("The model, if not its service's own."),
  tools: z.array(text).optional().describe("Those of the plan's tools that this phase may run."),
  reserve: z.number().gt(0).lt(1).optional().describe("The share of the budget that is kept for this phase."),
  skip_if: z
    .literal("one_shard")
    .optional()
    .describe(
      "one_shard: leave the phase out when all that is to be read fits one request. Its forks then fork its parent.",
    ),
  batch: z.boolean().optional().describe("Whether its requests go in batches. By default, a fan-out follows --batch."),
  max_tokens: count.optional().describe("The cap on one reply."),
  max_turns: count.optional().describe("Model calls in one task."),
});

const planShape = {
  version: z.literal(1, { error: 'A plan begins with "version: 1"' }),
  name: text.optional().describe("What reports call the plan."),
  description: text.optional(),
  system: text.optional().describe("The system prompt of every task."),
  budget: budgetSchema.optional().describe("Hard caps: usd, tokens and minutes. Flags override them."),
  tools: z
    .array(text)
    .optional()
    .describe(`The tools of every task. Default: ${DEFAULT_PLAN_TOOLS.join(", ")}.`),
  read: z
    .union([z.array(z.enum(READ_CHOICES)), z.literal("all")], {
      error: `Expected "all", or a list of these: ${READ_CHOICES.join(", ")}`,
    })
    .optional()
    .describe("Read code, templates, config and these roles. Without it: all text but what a program wrote."),
  ...checkKeys("all the patches together"),
  phases: z.array(phaseSchema).min(1).max(MAX_PHASES),
};

/** A plan as people write it. */
export const planFileSchema = z.strictObject(planShape);

/** Only the phases' own JSON Schemas, so that a complaint about one names the keyword and its line. */
export const inlineSchemas = z.object({
  phases: z.array(
    z.object({
      output: z.preprocess((value) => (typeof value === "string" ? undefined : value), answerSchema.optional()),
    }),
  ),
});

export const PLAN_KEYS: readonly string[] = [planShape, phaseSchema.shape, budgetSchema.shape].flatMap(Object.keys);

export type PlanFile = z.input<typeof planFileSchema>;
export type PhaseFile = PlanFile["phases"][number];

/** What `schemas/plan.schema.json` holds, for editors. */
export function planJsonSchema(): JsonSchema {
  return { ...z.toJSONSchema(planFileSchema, { io: "input" }), title: "Troupe plan" };
}
