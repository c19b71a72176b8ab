import { z } from "zod";
import type { TaskEdit } from "../../edits/types.js";
import { fixTargetSchema } from "../fix/target.js";
import type { RunReport } from "../result.js";
import type { ShownFinding } from "./views/finding.js";

const outcomesSchema = z.array(z.object({ item: fixTargetSchema.required({ status: true, confidence: true }) }));

/** The findings that a run of `troupe fix` was given, each with what became of it. None unless each task has one. */
export function findingsWithEdits({ edits, outputs }: RunReport): Map<ShownFinding, TaskEdit> {
  const targets = Object.values(outputs).flatMap((output) => outcomesSchema.safeParse(output).data ?? []);
  const byId = new Map(targets.map(({ item }) => [item.id, item]));
  const findings = new Map<ShownFinding, TaskEdit>();
  for (const edit of edits?.tasks ?? []) {
    const target = edit.finding && byId.get(edit.finding.id);
    if (!target) return new Map();
    findings.set({ ...target, code: { startLine: target.line, lines: target.evidence.split("\n") } }, edit);
  }
  return findings;
}
