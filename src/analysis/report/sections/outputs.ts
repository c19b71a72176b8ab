import { z } from "zod";
import { isQuestion, KINDS } from "../../kinds.js";
import type { RunReport } from "../../result.js";
import { type Block, modelProse, type OutlineItem, placeOf, prose, type Section } from "../outline.js";

const place = z.object({ file: z.string(), line: z.number() });

export const authSchema = z.object({
  summary: z.string(),
  schemes: z.array(place.extend({ name: z.string(), kind: z.string(), description: z.string() })).default([]),
  loginFlows: z.array(place.extend({ name: z.string(), steps: z.array(z.string()) })).default([]),
  gaps: z.array(place.extend({ description: z.string() })).default([]),
});

const outcomesSchema = z.array(
  z.union([
    z.object({ item: z.unknown(), ok: z.literal(true), output: z.unknown() }),
    z.object({ item: z.unknown(), ok: z.literal(false) }),
  ]),
);

/** The built-in outputs, whose content the report shows as findings. */
const findingListSchema = z.strictObject({
  findings: z.array(z.object({ fingerprint: z.string() })),
  dropped: z.array(z.unknown()).optional(),
});
const verdictSchema = z.object({ verdict: z.enum(["confirmed", "refuted", "uncertain"]), reason: z.string() });

const namedItem = z.union([
  z.string(),
  z.object({ method: z.string(), path: z.string() }).transform(({ method, path }) => `${method} ${path}`),
  z.object({ path: z.string() }).transform(({ path }) => path),
  z.object({ title: z.string() }).transform(({ title }) => title),
]);

function blockOf(output: unknown): Block {
  return typeof output === "string"
    ? modelProse(output)
    : { kind: "code", text: JSON.stringify(output, null, 2) ?? "" };
}

function authSection({ summary, schemes, loginFlows, gaps }: z.output<typeof authSchema>): Section {
  const items: OutlineItem[] = [
    ...schemes.map((scheme) => ({
      title: `${scheme.name} (${scheme.kind})`,
      place: placeOf(scheme),
      text: scheme.description,
    })),
    ...loginFlows.map((flow) => ({
      title: flow.name,
      place: placeOf(flow),
      text: flow.steps.map((step, index) => `${index + 1}. ${step}`).join("\n"),
    })),
    ...gaps.map((gap) => ({
      title: { text: "Gap", tone: "warn" as const },
      place: placeOf(gap),
      text: gap.description,
    })),
  ];
  return { title: "Authentication", blocks: [modelProse(summary), { kind: "list", items }] };
}

function shownAsFindings({ kind, findings }: RunReport, value: unknown): boolean {
  if (isQuestion(kind)) return false;
  return findingListSchema.safeParse(value).success || (findings.length > 0 && verdictSchema.safeParse(value).success);
}

/** Whether some task answered with a list of findings, even an empty one. */
export function hasFindingLists({ outputs }: RunReport): boolean {
  return Object.values(outputs)
    .flatMap(
      (output) => outcomesSchema.safeParse(output).data?.map((outcome) => outcome.ok && outcome.output) ?? [output],
    )
    .some((value) => findingListSchema.safeParse(value).success);
}

/** A phase of any plan. Failed items are among the failed tasks. */
function phaseSections(report: RunReport, phase: string): Section[] {
  const output = report.outputs[phase];
  const shown = (value: unknown): boolean => !shownAsFindings(report, value);
  const outcomes = outcomesSchema.safeParse(output).data;
  const blocks = outcomes?.length
    ? outcomes.flatMap((outcome) =>
        outcome.ok && shown(outcome.output)
          ? [
              prose(namedItem.safeParse(outcome.item).data ?? JSON.stringify(outcome.item), "accent"),
              blockOf(outcome.output),
            ]
          : [],
      )
    : [output].filter(shown).map(blockOf);
  return blocks.length > 0 ? [{ title: phase, blocks }] : [];
}

/** What the model wrote, apart from findings and routes. */
export function outputSections(report: RunReport): Section[] {
  const { kind, outputs, summary } = report;
  if (KINDS[kind].plan === "given" || isQuestion(kind))
    return Object.keys(outputs).flatMap((id) => phaseSections(report, id));
  if (!KINDS[kind].mapsSource) return summary ? [{ title: "Summary", blocks: [modelProse(summary)] }] : [];
  const auth = authSchema.safeParse(outputs.auth).data;
  return [
    ...(typeof outputs.explore === "string" ? [{ title: "Overview", blocks: [modelProse(outputs.explore)] }] : []),
    ...(auth ? [authSection(auth)] : []),
  ];
}
