// Reads any tool's SARIF 2.1.0 into alerts. It takes what it needs, and ignores the rest.
import querystring from "node:querystring";
import { z } from "zod";
import { isMapping } from "../../contracts/data.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import type { Severity } from "../../contracts/severity.js";
import { shortened } from "../../contracts/text.js";
import { checked, parseJson, readReportFile } from "../tracking/saved-report.js";
import { type Alert, MAX_ALERTS, type Scan, type Scanner } from "./alerts.js";

const MAX_TEXT_LENGTH = 4000;
const MAX_FLOW_STEPS = 100;
const MAX_BASE_DEPTH = 8;

/** A field that Troupe can do without. Many writers put `null` or a wrong type in some. */
function optional<Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> {
  return schema.optional().catch(undefined);
}

const string = optional(z.string().transform((text) => shortened(text, MAX_TEXT_LENGTH)));
const position = optional(z.coerce.number().int().positive());
const index = optional(z.number().int().nonnegative());
const text = optional(
  z.object({ text: string, markdown: string, id: string, arguments: optional(z.array(z.string())) }),
);
const prints = optional(z.record(z.string(), z.string()));
const artifact = z.object({ uri: string, uriBaseId: string, index });
const properties = optional(
  z.object({
    tags: optional(z.array(z.string())),
    "security-severity": optional(z.coerce.string()),
    cwe: z.unknown().optional(),
  }),
);

const location = z.object({
  message: text,
  physicalLocation: optional(
    z.object({
      artifactLocation: optional(artifact),
      region: optional(
        z.object({ startLine: position, endLine: position, startColumn: position, endColumn: position, snippet: text }),
      ),
    }),
  ),
});

const ruleSchema = z.object({
  id: z.string(),
  name: string,
  shortDescription: text,
  fullDescription: text,
  help: text,
  helpUri: optional(z.url()),
  messageStrings: optional(z.record(z.string(), text)),
  defaultConfiguration: optional(z.object({ level: string })),
  relationships: optional(
    z.array(z.object({ target: z.object({ id: string, toolComponent: optional(z.object({ name: string })) }) })),
  ),
  properties,
});

const component = z.object({
  name: z.string(),
  version: string,
  semanticVersion: string,
  rules: z.array(ruleSchema).nullish(),
});

const resultSchema = z.object({
  ruleId: string,
  ruleIndex: index,
  rule: optional(z.object({ id: string, index, toolComponent: optional(z.object({ index })) })),
  kind: string,
  level: string,
  baselineState: string,
  message: text,
  locations: optional(z.array(location)),
  codeFlows: optional(
    z.array(
      z.object({ threadFlows: z.array(z.object({ locations: z.array(z.object({ location: optional(location) })) })) }),
    ),
  ),
  suppressions: optional(z.array(z.object({ status: string, justification: string }))),
  fingerprints: prints,
  partialFingerprints: prints,
  properties,
});

const runSchema = z.object({
  tool: z.object({ driver: component, extensions: optional(z.array(component)) }),
  invocations: optional(z.array(z.object({ executionSuccessful: optional(z.boolean()) }))),
  originalUriBaseIds: optional(z.record(z.string(), artifact)),
  artifacts: optional(z.array(z.object({ location: optional(artifact) }))),
  // A run without this list did not get as far as looking.
  results: z.array(resultSchema, "the scanner gave no list of results"),
});

const logSchema = z.object({ version: z.literal("2.1.0", "only SARIF 2.1.0 is read"), runs: z.array(runSchema) });

type SarifRun = z.output<typeof runSchema>;
type SarifResult = z.output<typeof resultSchema>;
type SarifRule = z.output<typeof ruleSchema>;

const BY_LEVEL: Record<string, Severity> = { error: "high", warning: "medium", note: "low", none: "info" };

export async function readScan(file: string): Promise<Scan> {
  try {
    return scanOf(parseJson(await readReportFile(file)));
  } catch (error) {
    const cure = 'Give SARIF 2.1.0, as "semgrep --sarif" or "bandit -f sarif" writes it.';
    throw new TroupeError("config", `Cannot triage ${file}: ${messageOf(error)}. ${cure}`);
  }
}

/** Throws the cause alone. */
export function scanOf(log: unknown): Scan {
  if (!isMapping(log) || !("runs" in log)) throw new Error('it is not SARIF, since it has no "runs"');
  const counts = [log.runs]
    .flat()
    .map((run) => (isMapping(run) && Array.isArray(run.results) ? run.results.length : 0));
  if (counts.reduce((sum, count) => sum + count, 0) > MAX_ALERTS)
    throw new Error(`it has more than ${MAX_ALERTS} alerts, so scan a part at a time`);
  const { runs } = checked(logSchema, log);
  const scan: Scan = { scanners: [], alerts: [] };
  for (const [scanner, run] of runs.entries()) {
    const { driver, extensions = [] } = run.tool;
    const rules = new Map([...extensions, driver].flatMap((each) => each.rules ?? []).map((rule) => [rule.id, rule]));
    const used = new Map<string, Scanner["rules"][number]>();
    for (const result of run.results) {
      const owner = extensions[result.rule?.toolComponent?.index ?? -1] ?? driver;
      const indexed = owner.rules?.[result.rule?.index ?? result.ruleIndex ?? -1];
      const ruleId = result.ruleId ?? result.rule?.id ?? indexed?.id ?? "unnamed";
      const rule = rules.get(ruleId) ?? indexed;
      if (!used.has(ruleId)) used.set(ruleId, plainRule(ruleId, rule));
      scan.alerts.push({ scanner, ruleId, ...alertOf(result, rule, run) });
    }
    const failed = run.invocations?.some(({ executionSuccessful }) => executionSuccessful === false);
    const version = driver.semanticVersion ?? driver.version;
    scan.scanners.push({ name: driver.name, version, failed, rules: [...used.values()] });
  }
  return scan;
}

function plainRule(id: string, rule: SarifRule | undefined): Scanner["rules"][number] {
  return {
    id,
    name: rule?.name,
    shortDescription: rule?.shortDescription?.text,
    fullDescription: rule?.fullDescription?.text,
    help: rule?.help?.text,
    helpUri: rule?.helpUri,
    tags: [...new Set(rule?.properties?.tags)],
    securitySeverity: rule?.properties?.["security-severity"],
  };
}

function alertOf(result: SarifResult, rule: SarifRule | undefined, run: SarifRun): Omit<Alert, "scanner" | "ruleId"> {
  const [first] = result.locations ?? [];
  const region = first?.physicalLocation?.region;
  const place = first && placeOf(first, run);
  const steps = result.codeFlows?.[0]?.threadFlows[0]?.locations.slice(0, MAX_FLOW_STEPS);
  return {
    message: messageText(result, rule),
    severity: severityOf(result, rule),
    cwe: cweOf(result, rule),
    place: place && {
      ...place,
      endLine: region?.endLine,
      column: region?.startColumn,
      endColumn: region?.endColumn,
      snippet: region?.snippet?.text,
    },
    flow: steps?.flatMap(({ location: step }) => {
      const where = step && placeOf(step, run);
      return where ? [{ ...where, note: step.message?.text }] : [];
    }),
    suppressed: suppressionOf(result),
    fingerprints: result.fingerprints,
    partialFingerprints: result.partialFingerprints,
  };
}

function messageText({ message }: SarifResult, rule: SarifRule | undefined): string {
  const named = message?.id === undefined ? undefined : rule?.messageStrings?.[message.id]?.text;
  const template = message?.text ?? named ?? message?.markdown ?? rule?.shortDescription?.text ?? "";
  const filled = message?.arguments
    ? template.replace(/\{(\d+)\}/g, (mark, at: string) => shortened(message.arguments?.[Number(at)] ?? mark, 200))
    : template;
  // CodeQL links words to its related locations, as in `[this value](1)`.
  return shortened(filled.replace(/\[([^\][]*)\]\(\d+\)/g, "$1").trim(), MAX_TEXT_LENGTH);
}

function severityOf(result: SarifResult, rule: SarifRule | undefined): Severity {
  const score = Number(result.properties?.["security-severity"] ?? rule?.properties?.["security-severity"]);
  if (score >= 9) return "critical";
  if (score >= 7) return "high";
  if (score >= 4) return "medium";
  if (score > 0) return "low";
  const level = result.level ?? rule?.defaultConfiguration?.level ?? "warning";
  return Object.hasOwn(BY_LEVEL, level) ? (BY_LEVEL[level] as Severity) : "medium";
}

function cweOf(result: SarifResult, rule: SarifRule | undefined): string | null {
  const related = rule?.relationships?.filter(({ target }) => target.toolComponent?.name === "CWE");
  const mentions = [
    ...[result.properties, rule?.properties].flatMap((each) => [each?.cwe, each?.tags]),
    related?.map(({ target }) => `CWE-${target.id?.replace(/^CWE-/i, "")}`),
    result.ruleId,
  ];
  const words = mentions.flat().filter((mention) => typeof mention === "string");
  const number = /\bcwe[-:]\s?(\d+)/i.exec(words.join(" "))?.[1];
  return number === undefined ? null : `CWE-${Number(number)}`;
}

function suppressionOf({ kind, baselineState, suppressions }: SarifResult): string | undefined {
  if (kind === "pass" || kind === "notApplicable") return `the scanner marks it as "${kind}"`;
  if (baselineState === "absent") return "the scanner says that it is gone";
  const accepted = suppressions?.find(({ status = "accepted" }) => status === "accepted");
  return accepted && (accepted.justification || "the scanner suppresses it");
}

function placeOf(
  { physicalLocation }: z.output<typeof location>,
  run: SarifRun,
): { uri: string; path: string; line?: number } | undefined {
  const given = physicalLocation?.artifactLocation;
  const listed = given?.uri === undefined ? run.artifacts?.[given?.index ?? -1]?.location : undefined;
  const { uri, uriBaseId } = listed ?? given ?? {};
  if (!uri) return undefined;
  let [whole, baseId] = [uri, uriBaseId];
  for (let depth = 0; baseId !== undefined && depth < MAX_BASE_DEPTH && !/^(\/|\w+:)/.test(whole); depth++) {
    const base = run.originalUriBaseIds?.[baseId];
    if (base?.uri) whole = `${base.uri.replace(/\/$/, "")}/${whole}`;
    baseId = base?.uriBaseId;
  }
  return {
    uri,
    path: querystring.unescape(whole.replace(/^file:(\/\/[^/]*)?/i, "")),
    line: physicalLocation?.region?.startLine,
  };
}
