// Another scanner's alerts as plain data, and what becomes of each.
import { z } from "zod";
import { SEVERITIES } from "../../contracts/severity.js";

/** GitHub's limit for one SARIF run. */
export const MAX_ALERTS = 25_000;

const words = z.string().optional();
const prints = z.record(z.string(), z.string()).optional();

/** `path` is as the scanner gave it, with its base and without percent signs. `uri` is as it was written. */
const alertPlace = z.object({ uri: z.string(), path: z.string(), line: z.number().int().positive().optional() });

const scannerSchema = z.object({
  name: z.string(),
  version: words,
  /** It says itself that it did not finish. */
  failed: z.boolean().optional(),
  rules: z.array(
    z.object({
      id: z.string(),
      name: words,
      shortDescription: words,
      fullDescription: words,
      help: words,
      helpUri: words,
      tags: z.array(z.string()),
      securitySeverity: words,
    }),
  ),
});

const alertSchema = z.object({
  /** An index into `scanners`. */
  scanner: z.number().int().nonnegative(),
  ruleId: z.string(),
  message: z.string(),
  severity: z.enum(SEVERITIES),
  cwe: z.string().nullable(),
  place: alertPlace
    .extend({
      endLine: z.number().optional(),
      column: z.number().optional(),
      endColumn: z.number().optional(),
      snippet: words,
    })
    .optional(),
  flow: z.array(alertPlace.extend({ note: words })).optional(),
  /** Why the scanner itself does not count it. */
  suppressed: words,
  fingerprints: prints,
  partialFingerprints: prints,
});

export const scanSchema = z.object({ scanners: z.array(scannerSchema), alerts: z.array(alertSchema).max(MAX_ALERTS) });

export type Scan = z.output<typeof scanSchema>;
export type Scanner = z.output<typeof scannerSchema>;
export type Alert = z.output<typeof alertSchema>;

/** In the order in which a report counts them. The last four never meet a verifier. */
export const ALERT_STATES = [
  "confirmed",
  "undecided",
  "not-verified",
  "refuted",
  "dismissed",
  "in-baseline",
  "suppressed",
  "excluded",
  "not-read",
  "not-found",
] as const;

export type AlertState = (typeof ALERT_STATES)[number];

export interface TriagedAlert extends Alert {
  state: AlertState;
  /** There for the states that have no finding. */
  reason?: string;
  /** Its path from the top folder, if it was found. */
  file?: string;
  findingId?: string;
}

export interface Triage {
  scanners: Scanner[];
  /** Every alert of the file, in its order. */
  alerts: TriagedAlert[];
}
