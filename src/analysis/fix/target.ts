import { z } from "zod";
import { SEVERITIES } from "../../contracts/severity.js";

const line = z.number().int().positive();

/** As much of a finding as a fix needs. Any finding of a report is one. */
export const fixTargetSchema = z.object({
  id: z.string(),
  fingerprint: z.string(),
  title: z.string(),
  severity: z.enum(SEVERITIES),
  status: z.enum(["confirmed", "refuted", "unverified"]).optional(),
  confidence: z.enum(["high", "medium", "low"]).optional(),
  cwe: z.string().nullable(),
  file: z.string(),
  line,
  endLine: line,
  evidence: z.string(),
  description: z.string(),
  remediation: z.string(),
  trace: z.array(z.object({ file: z.string(), line, note: z.string().optional() })).optional(),
});

export type FixTarget = z.output<typeof fixTargetSchema>;
