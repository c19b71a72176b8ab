// What a dismissal is, and which findings it covers. `dismissal-file.ts` reads and writes them.
import { z } from "zod";
import type { DismissalNote, Finding } from "../finding-types.js";
import { type Identifiable, matchFindings } from "../identity/same-finding.js";
import { anchorSchema } from "./known.js";

export const MAX_REASON_LENGTH = 2000;

const NO_ANCHOR = 'is missing or damaged. Remove the entry, and add it with "troupe findings dismiss ID"';

export const reasonSchema = z
  .string("must be text that says why")
  .trim()
  .min(1, "must say why")
  .max(MAX_REASON_LENGTH, `is longer than ${MAX_REASON_LENGTH} characters`);

export const untilSchema = z.iso.date("must be a date such as 2027-03-31");

const place = {
  title: z.string(),
  cwe: z.string().nullable().default(null),
  source: z.enum(["static", "scanner"]).optional(),
  rule: z.string().optional(),
  file: z.string(),
  anchor: z.object(anchorSchema.shape, NO_ANCHOR),
};

export const dismissalSchema = z.strictObject({
  id: z.string().min(1),
  reason: reasonSchema,
  until: untilSchema.nullish(),
  ...place,
  otherPlaces: z.array(z.strictObject(place)).optional(),
});

export type Dismissal = z.output<typeof dismissalSchema>;

/** Today's date in UTC, as `until` is written. */
export function today(): string {
  return new Date().toISOString().slice(0, 10);
}

/** The dismissal that each finding has, whether it still holds or not. */
export function matchDismissals<T extends Identifiable>(
  findings: readonly T[],
  dismissals: readonly Dismissal[],
  isGone: (file: string) => boolean,
): Map<T, { dismissal: Dismissal; note: DismissalNote }> {
  const matches = [...matchFindings(findings, dismissals, isGone)].map(([finding, { earlier, unchanged }]) => {
    const { reason, until } = earlier;
    const note: DismissalNote = until ? { reason, until } : { reason };
    if (!unchanged) note.lapsed = "changed";
    else if (until && until < today()) note.lapsed = "expired";
    return [finding, { dismissal: earlier, note }] as const;
  });
  return new Map(matches);
}

export function isDismissed({ dismissal }: Pick<Finding, "dismissal">): boolean {
  return dismissal !== undefined && !dismissal.lapsed;
}
