import { z } from "zod";
import { digest } from "../../contracts/hash.js";
import { type Tool, tool } from "../../contracts/tool.js";
import { READS_WORKSPACE } from "../../tools/security.js";
import { checkClaim, claimSchema, FINDING_STATUSES } from "../findings.js";
import type { SourceText } from "../source-text.js";
import type { Notebook } from "./notebook.js";

export const WARN_AT_REPORTS = 50;
export const MAX_REPORTS = 200;

const reportSchema = claimSchema.extend({
  status: z
    .enum(FINDING_STATUSES)
    .optional()
    .describe('"confirmed" once you have followed the input all the way; "refuted" withdraws an earlier report.'),
});

/** It counts as read-only because it is safe to repeat, so that a call which a crash interrupts is made again. */
export function reportFindingTool(notebook: Notebook, source: SourceText): Tool {
  return tool(
    "report_finding",
    "Record one flaw. Its evidence is looked up in the file, and a second report of the same flaw is merged.",
    reportSchema,
    async ({ status, ...claim }, { callId }) => {
      const number = notebook.numberOf(digest(JSON.stringify([callId, claim, status])));
      if (number > MAX_REPORTS)
        throw new Error(`Not recorded: a run takes ${MAX_REPORTS} reports. Call halt_scan, and say what is left.`);
      const { finding, known } = await notebook.report(checkClaim(claim, source), status);
      const what = `${finding.file}:${finding.line} (${finding.severity}, ${finding.status})`;
      return [
        known ? `Merged with the earlier finding at ${what}.` : `Recorded at ${what}.`,
        status && status !== finding.status && "A verifier has judged it, so its status stays.",
        number >= WARN_AT_REPORTS &&
          `Warning: this is report ${number} of at most ${MAX_REPORTS}. Report each root cause once, the gravest first.`,
      ]
        .filter(Boolean)
        .join(" ");
    },
    READS_WORKSPACE,
  );
}

export const haltScanTool: Tool = tool(
  "halt_scan",
  "End the run once this turn's other calls are done. You will not see their results.",
  z.object({ reason: z.string().trim().min(1).describe("What you covered, found and did not get to.") }),
  ({ reason }, { finish }) => {
    finish(reason);
    return "The run ends after this turn.";
  },
  READS_WORKSPACE,
);
