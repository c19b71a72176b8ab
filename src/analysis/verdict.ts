// What a verifier answers, and how it is told to judge.
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { valueAt } from "../contracts/data.js";
import { packagePath } from "../contracts/package.js";
import { SEVERITIES } from "../contracts/severity.js";
import { jsonSchemaOf } from "../contracts/tool.js";
import type { Store } from "../store/store.js";
import type { Item, Output } from "../swarm/inputs.js";
import type { Phase, Plan } from "../swarm/plan.js";
import type { ClaimFields } from "./claims.js";

const SKILL = "triage-finding";
const WORDING_KIND = "wording";

const verdictSchema = z.object({
  reason: z.string().trim().min(1).describe("What you checked and what settled it, with files and lines."),
  verdict: z.enum(["confirmed", "refuted", "uncertain"]),
  severity: z.enum(SEVERITIES).nullish().describe("Only if the reported severity is wrong."),
});

/** `duplicateOf` is the fingerprint of another finding that is the same flaw. */
export type Verdict = z.output<typeof verdictSchema> & { duplicateOf?: string };

export const VERDICT: Output = { schema: verdictSchema, shape: jsonSchemaOf(verdictSchema), forItem: amongOthers };

/** The verifier of a finding that has neighbours may name one by its number. */
function amongOthers(item: Item): Output | undefined {
  const fingerprint = valueAt(item.brief, ["fingerprint"]);
  const { candidates = [] } = (fingerprint === undefined ? {} : item.load()) as Partial<ClaimFields>;
  if (candidates.length === 0) return undefined;
  const number = z.number().int().min(1).max(candidates.length);
  const schema = verdictSchema
    .extend({ duplicateOf: number.nullish().describe("Only if it is the same flaw as another that is listed.") })
    .transform(({ duplicateOf, ...verdict }): Verdict => {
      const other = candidates[(duplicateOf ?? 0) - 1]?.fingerprint;
      return other && other !== fingerprint ? { ...verdict, duplicateOf: other } : verdict;
    });
  return { schema, shape: jsonSchemaOf(schema) };
}

/**
 * The value of `{{ repo.triage }}`: the text of the bundled skill. A session keeps the wording that it began with, so
 * that a release which changes it costs a resume nothing. An estimate only looks.
 */
export async function triageMethod(store: Store | undefined, purpose: "use" | "look"): Promise<string> {
  const begun = await store?.get<string>(WORDING_KIND, SKILL);
  if (begun !== undefined) return begun;
  const file = await readFile(packagePath("skills", SKILL, "SKILL.md"), "utf8");
  const method = file.slice(file.indexOf("\n# ")).trim();
  if (purpose === "use") store?.put(WORDING_KIND, SKILL, method);
  return method;
}

/** Writes the method into the prompts that ask for it. */
export function withMethod(plan: Plan, method: string): Plan {
  const filled = (part: Phase["prompt"][number]): Phase["prompt"][number] =>
    typeof part !== "string" && part.root === "repo" && part.name === "triage" ? method : part;
  return { ...plan, phases: plan.phases.map((phase) => ({ ...phase, prompt: phase.prompt.map(filled) })) };
}
