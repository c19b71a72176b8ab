// The API's shapes. Requests are checked against them, and the OpenAPI document is made from them.
import { z } from "zod";
import { FINDING_STATUSES } from "../analysis/findings.js";
import { RUN_KINDS } from "../analysis/kinds.js";
import { FORMATS } from "../analysis/report/formats.js";
import type { RunReport } from "../analysis/result.js";
import { reasonSchema, untilSchema } from "../analysis/tracking/dismissals.js";
import { budgetSchema } from "../config/settings.js";
import { SEVERITIES } from "../contracts/severity.js";

const count = z.number().int().nonnegative();
const place = { file: z.string(), line: count };
const wholeNumber = z.coerce.number().int().nonnegative();

const usageSchema = z.object({
  inputTokens: count.describe("Without the cached ones."),
  outputTokens: count,
  cacheReadTokens: count,
  cacheWriteTokens: count,
  costUsd: z.number().nullable().describe("null where the price is unknown."),
});

export const resumeSchema = z.strictObject({
  budget: budgetSchema.optional().describe("New caps, over all of the run's resumes."),
});

export const listQuerySchema = z.object({
  limit: wholeNumber.default(100).describe("The most runs to list."),
  offset: wholeNumber.default(0).describe("How many of the newest to pass over."),
  search: z.string().max(200).default("").describe("Words that a run's id, kind or folder must hold."),
});

export const dismissSchema = z.strictObject({
  reason: reasonSchema,
  until: untilSchema.optional().describe("The last day on which the dismissal holds."),
});

export const foldersQuerySchema = z.object({
  dir: z.string().min(1).optional().describe("Without it, the roots are given."),
});

export const foldersSchema = z.array(z.string());

export const reportQuerySchema = z.object({ format: z.enum(FORMATS).default("json") });

export const eventsHeaderSchema = z.object({
  "last-event-id": wholeNumber.default(0).describe("Go on after the event with this id."),
});

export const startedSchema = z.object({ id: z.string() });

const summarySchema = startedSchema.extend({
  kind: z.enum(RUN_KINDS),
  state: z.enum(["running", "done", "incomplete", "cancelled"]),
  elsewhere: z.literal(true).optional().describe("Another process is running it, such as a terminal's."),
  project: z.string().describe("The folder that is examined."),
  model: z.string(),
  startedAt: z.iso.datetime(),
  endedAt: z.iso.datetime().optional(),
  usage: usageSchema.optional(),
  lost: z.object({ attempts: count, usd: z.number(), tokens: count }).optional().describe("Charged, and not in usage."),
  findings: count.optional().describe("Those that are neither refuted nor dismissed."),
});

export const listSchema = z.array(summarySchema);

const resultSchema = z.looseObject({
  version: z.literal(1),
  session: z.string().nullable(),
  complete: z.boolean(),
  usage: usageSchema,
  files: z.array(
    z.object({
      path: z.string(),
      state: z.enum(["done", "reused", "skipped", "failed", "pending"]),
      reason: z.string().optional(),
    }),
  ),
  routes: z.array(z.looseObject({ method: z.string(), path: z.string(), ...place })),
  findings: z.array(
    z.looseObject({
      fingerprint: z.string(),
      title: z.string(),
      severity: z.enum(SEVERITIES),
      status: z.enum(FINDING_STATUSES),
      ...place,
    }),
  ),
  outputs: z.record(z.string(), z.unknown()),
});

export const runSchema = summarySchema.extend({
  needs: budgetSchema
    .optional()
    .describe("For a run that stopped short: the budget to resume it with. Empty if no cap of its own is in the way."),
  dismissals: z
    .record(
      z.string(),
      z.object({ reason: z.string(), until: z.string().optional(), lapsed: z.enum(["expired", "changed"]).optional() }),
    )
    .optional()
    .describe("By finding, as the folder has them now. The result has those that the run had."),
  result: resultSchema.nullable().describe("The --json object. null while the run goes on, or if it was killed."),
});

const forecastSchema = z.object({
  tasks: z.number(),
  tokens: z.number(),
  usd: z.number().nullable(),
  minutes: z.number(),
});
const outlookSchema = z.looseObject({ expected: forecastSchema, ceiling: forecastSchema });

export const estimateSchema = outlookSchema.extend({
  likely: z.object({ low: forecastSchema, high: forecastSchema }),
  enough: forecastSchema.pick({ usd: true, tokens: true }).describe("The budget under which the run should finish."),
  phases: z.array(outlookSchema.extend({ id: z.string() })),
  assumptions: z.array(z.string()),
});

export const transcriptSchema = z.object({
  system: z.string(),
  inherited: count.describe("How many of the first entries come from the conversation that the agent forked."),
  entries: z.array(
    z.object({
      kind: z.enum(["user", "assistant", "thinking", "tool-call", "tool-result", "tool-error"]),
      text: z.string(),
      tool: z.string().optional(),
    }),
  ),
});

const slotsSchema = z.object({ busy: count, limit: count.nullable().describe("null is unlimited.") });

export const statusSchema = z.object({
  at: count.describe("The server's clock, in epoch milliseconds."),
  provider: z.string().nullable(),
  model: z.string().nullable(),
  slots: slotsSchema,
  lanes: z
    .array(z.object({ service: z.string(), slots: slotsSchema }))
    .describe("The named services that have been used."),
  running: count,
  budget: budgetSchema,
  usage: usageSchema.describe("Of all runs since the server started."),
});

export const errorSchema = z.object({ error: z.object({ kind: z.string(), message: z.string() }) });

export type RunSummary = z.output<typeof summarySchema>;
export type ListQuery = z.output<typeof listQuerySchema>;
export type RunView = Omit<z.output<typeof runSchema>, "result"> & { result: RunReport | null };
export type Status = z.output<typeof statusSchema>;
export type AgentTranscript = z.output<typeof transcriptSchema>;
