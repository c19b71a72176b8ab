// A finding as baselines, dismissals and comments remember it.
import { z } from "zod";
import { SEVERITIES } from "../../contracts/severity.js";
import type { KnownFinding, KnownPlace } from "../finding-types.js";

/** A digest of digits alone is a number to YAML once someone has taken its quotes away. */
const digest = z.coerce.string().max(64);

export const anchorSchema = z.object({
  symbol: z.string(),
  body: digest,
  file: digest.default(""),
  quoted: z.array(digest).min(1),
  linked: z.array(digest).default([]),
});

const knownPlaceSchema = z.object({
  fingerprint: z.string(),
  title: z.string(),
  cwe: z.string().nullable().default(null),
  source: z.enum(["static", "scanner"]).optional(),
  rule: z.string().optional(),
  file: z.string(),
  line: z.number(),
  anchor: anchorSchema.optional(),
  evidence: z.string().optional(),
  code: z.object({ startLine: z.number(), lines: z.array(z.string()) }).optional(),
});

export const knownFindingSchema = knownPlaceSchema.extend({
  id: z.string().optional(),
  severity: z.enum(SEVERITIES),
  status: z.enum(["confirmed", "refuted", "unverified"]).default("unverified"),
  otherPlaces: z.array(knownPlaceSchema).optional(),
});

/** Only what recognises and names a finding. With an anchor, that takes none of its code. */
export function knownOf(finding: KnownFinding): KnownFinding {
  const { id, severity, status, otherPlaces } = finding;
  return { id, severity, status, ...knownPlaceOf(finding), otherPlaces: otherPlaces?.map(knownPlaceOf) };
}

function knownPlaceOf(place: KnownPlace): KnownPlace {
  const { fingerprint, title, cwe, source, rule, file, line, anchor, evidence, code } = place;
  return { fingerprint, title, cwe, source, rule, file, line, ...(anchor ? { anchor } : { evidence, code }) };
}
