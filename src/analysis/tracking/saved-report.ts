// Reads back a report that was written with `--json` or `--format sarif`, by this release or an earlier one.
import { readFile, stat } from "node:fs/promises";
import { z } from "zod";
import { isMapping } from "../../contracts/data.js";
import { decodeText } from "../../contracts/decode.js";
import { messageOf } from "../../contracts/errors.js";
import { systemReason } from "../../contracts/paths.js";
import { SEVERITIES } from "../../contracts/severity.js";
import { RUN_KINDS } from "../kinds.js";
import type { KnownFinding } from "../result.js";
import { type LaterRun, openFindingsOf } from "./comparison.js";
import { knownFindingSchema } from "./known.js";

const MAX_REPORT_BYTES = 128 * 1024 * 1024;

/** What later runs and comparisons use of a report. */
export interface SavedReport extends LaterRun {
  /** With those that its own baseline left out, and the refuted ones. */
  findings: KnownFinding[];
  dismissed: KnownFinding[];
  /** Findings of which it says no more than this. */
  bare: { fingerprint: string; status?: string }[];
}

const findings = z.array(knownFindingSchema).default([]);
const comparison = z.object({ stillThere: findings, notLookedAt: findings }).optional();

const jsonReport = z.object({
  kind: z.enum(RUN_KINDS).catch("audit"),
  model: z.string().nullable().default(null),
  complete: z.boolean().default(false),
  files: z
    .array(
      z.object({
        path: z.string(),
        state: z.enum(["done", "reused", "skipped", "failed", "pending"]),
        reason: z.string().optional(),
      }),
    )
    .default([]),
  codeDigests: z.record(z.string(), z.string()).optional(),
  findings: z.array(
    z.union([knownFindingSchema, z.object({ fingerprint: z.string(), status: z.string().optional() })]),
  ),
  dismissed: findings,
  comparison,
});

const sarifResult = z.object({
  ruleId: z.string().default(""),
  partialFingerprints: z.object({ "troupe/v1": z.string().optional() }).optional(),
  suppressions: z
    .array(z.object({ properties: z.object({ dismissed: z.boolean().optional() }).optional() }))
    .optional(),
  locations: z
    .array(
      z.object({
        physicalLocation: z.object({
          artifactLocation: z.object({ uri: z.string() }),
          region: z.object({ startLine: z.number(), snippet: z.object({ text: z.string() }).optional() }),
        }),
      }),
    )
    .catch([]),
  properties: z
    .object({
      troupe: knownFindingSchema.optional(),
      title: z.string().optional(),
      severity: z.enum(SEVERITIES).optional().catch(undefined),
    })
    .default({}),
});

const sarifReport = z.object({
  runs: z.array(
    z.object({
      tool: z.object({ driver: z.object({ name: z.string() }) }).optional(),
      results: z.array(sarifResult).default([]),
      properties: z.object({ plan: z.string().optional(), comparison }).optional(),
    }),
  ),
});

/** A file's bytes. Throws the cause alone, for the caller to say what the file was for. */
export async function readReportFile(file: string): Promise<Uint8Array> {
  try {
    if ((await stat(file)).size > MAX_REPORT_BYTES) throw new Error("it is larger than 128 MiB");
    return await readFile(file);
  } catch (error) {
    throw new Error(systemReason(error) ?? messageOf(error));
  }
}

export function parseJson(bytes: Uint8Array): unknown {
  const text = decodeText(bytes);
  if (!text.trim()) throw new Error("it is empty");
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`it is not JSON (${messageOf(error)})`);
  }
}

/** Throws the cause alone. */
export function parseSavedReport(bytes: Uint8Array): SavedReport {
  const value = parseJson(bytes);
  if (isMapping(value) && "runs" in value) return fromSarif(checked(sarifReport, value));
  if (!isMapping(value) || !("findings" in value)) throw new Error("it holds no findings with fingerprints");
  const report = checked(jsonReport, value);
  const whole = report.findings.filter((finding) => "file" in finding);
  const bare = report.findings.filter((finding) => !("file" in finding));
  return { ...report, findings: openFindingsOf({ ...report, findings: whole }), bare };
}

/** Throws the first thing that is wrong, with its path. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (issue) throw new Error(`${issue.path.join(".") || "its top"} is wrong (${issue.message})`);
  return data as z.output<Schema>;
}

/** SARIF does not say which files were read, so nothing counts as fixed in it. */
function fromSarif({ runs }: z.output<typeof sarifReport>): SavedReport {
  const report: SavedReport = { ...NOTHING_READ, findings: [], dismissed: [], bare: [] };
  for (const { tool, results, properties } of runs) {
    const isOurs = tool?.driver.name === "Troupe" || properties?.plan !== undefined;
    if (!isOurs && (results.length === 0 || results.some((result) => !result.partialFingerprints?.["troupe/v1"])))
      throw new Error(
        `${tool?.driver.name ?? "another tool"} wrote it, and not Troupe. "troupe triage" makes a report of it`,
      );
    for (const result of results) {
      const finding = result.properties.troupe ?? firstReleaseFinding(result);
      const fingerprint = result.partialFingerprints?.["troupe/v1"];
      if (result.suppressions?.some((each) => each.properties?.dismissed) && finding) report.dismissed.push(finding);
      else if (finding) report.findings.push(finding);
      else if (fingerprint) report.bare.push({ fingerprint });
    }
    for (const known of openFindingsOf({ findings: [], comparison: properties?.comparison }))
      report.findings.push(known);
  }
  return report;
}

const NOTHING_READ: LaterRun = { kind: "audit", model: "unknown", complete: false, files: [] };

function firstReleaseFinding(result: z.output<typeof sarifResult>): KnownFinding | undefined {
  const { title, severity } = result.properties;
  const fingerprint = result.partialFingerprints?.["troupe/v1"];
  const place = result.locations[0]?.physicalLocation;
  if (!title || !severity || !fingerprint || !place) return undefined;
  return {
    fingerprint,
    title,
    severity,
    status: "unverified",
    cwe: /^CWE-\d+/.exec(result.ruleId)?.[0] ?? null,
    file: decodeURIComponent(place.artifactLocation.uri),
    line: place.region.startLine,
    evidence: place.region.snippet?.text,
  };
}
