import { z } from "zod";
import { FLOW_FLAWS } from "../contracts/flaws.js";

const LANGUAGES = ["javascript", "python", "go", "java", "ruby", "php", "csharp"] as const;
const MAX_RULES = 1_000;
const MAX_NAMES_LENGTH = 1_000;
/** Each pair of braces multiplies the names, and each star the time to match one. */
const MAX_WILDCARDS = 4;

const isSimple = (names: string): boolean =>
  names.split(/\s+/).every((name) => (name.match(/[{*]/g)?.length ?? 0) <= MAX_WILDCARDS);

const names = z
  .string()
  .trim()
  .min(1)
  .max(MAX_NAMES_LENGTH)
  .refine(isSimple, `Expected at most ${MAX_WILDCARDS} of "*" and "{" in one name`);
const flaw = z.enum(FLOW_FLAWS);
const argument = z.union([z.number().int().nonnegative(), z.string().min(1)]);

const extensionSchema = z.strictObject({
  sources: z.array(z.strictObject({ names })).max(MAX_RULES).optional(),
  sinks: z
    .array(z.strictObject({ flaw, calls: names, arguments: z.array(argument).min(1).optional() }))
    .max(MAX_RULES)
    .optional(),
  sanitisers: z
    .array(z.strictObject({ names, flaws: z.array(flaw).min(1).optional() }))
    .max(MAX_RULES)
    .optional(),
});

/** What a project adds to the static pass's tables, by language. `javascript` covers TypeScript too. */
export const flowRulesSchema = z.partialRecord(z.enum(LANGUAGES), extensionSchema);
