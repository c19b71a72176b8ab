// Turns alerts into findings on the code as it is, so that they are verified and reported like any other.
import { groupBy } from "../../contracts/data.js";
import { counted } from "../../contracts/format.js";
import { oneLine } from "../../contracts/text.js";
import { isText, LEFT_OUT, type SourceFile, type Survey } from "../../source/types.js";
import { findingAt } from "../findings.js";
import type { Finding, TraceStep } from "../result.js";
import { findQuotation, type SourceText } from "../source-text.js";
import { resolvePaths } from "./alert-paths.js";
import type { Alert, AlertState, Scan, Scanner } from "./alerts.js";

const MAX_QUOTED_LINES = 10;
const MAX_TITLE_LENGTH = 160;
const ON_PURPOSE: readonly (string | undefined)[] = [LEFT_OUT.excluded, LEFT_OUT.notIncluded, LEFT_OUT.troupeignore];

/** An alert with its finding, or with the state that it ends in because it has none. */
export type PlacedAlert = { alert: Alert; file?: string } & (
  | { finding: Finding; isStale: boolean }
  | { finding?: undefined; state: AlertState; reason: string }
);

export function placeAlerts({ scanners, alerts }: Scan, { dir, files }: Survey, source: SourceText): PlacedAlert[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const closedFolders = files.filter(({ path }) => path.endsWith("/"));
  const fileOf = pathResolver(alerts, dir, [...byPath.keys()]);
  let last: ReturnType<SourceText["read"]> | undefined;

  return alerts.map((alert): PlacedAlert => {
    const { place, suppressed } = alert;
    const file = place && fileOf(alert, place);
    if (suppressed !== undefined) return { alert, file, state: "suppressed", reason: suppressed };
    if (!place) return { alert, state: "not-found", reason: "it names no file" };
    if (file === undefined) return { alert, state: "not-found", reason: "the folder has no such file" };
    const surveyed = byPath.get(file) ?? (closedFolders.find(({ path }) => file.startsWith(path)) as SourceFile);
    if (!isText(surveyed)) {
      const state = ON_PURPOSE.includes(surveyed.reason) ? "excluded" : "not-read";
      return { alert, file, state, reason: `its file is not read: ${surveyed.reason}` };
    }
    if (last?.path !== file) last = source.read(file);
    const lines = quotationOf(place, last);
    if (!lines) return { alert, file, state: "not-found", reason: `its file has no line ${place.line}` };
    const trace = alert.flow?.flatMap((step): TraceStep[] => {
      const stepFile = fileOf(alert, step);
      const stepSource = stepFile === undefined ? undefined : byPath.get(stepFile);
      return stepSource && isText(stepSource) ? [{ file: stepSource.path, line: step.line ?? 1, note: step.note }] : [];
    });
    const words = wordsOf(alert, scanners[alert.scanner], lines.isStale);
    const finding = findingAt(last, lines, { ...words, trace: trace?.length ? trace : undefined });
    return { alert, file, finding, isStale: lines.isStale };
  });
}

function pathResolver(
  alerts: readonly Alert[],
  dir: string,
  files: readonly string[],
): (alert: Alert, place: { uri: string; path: string }) => string | undefined {
  const resolved = new Map<number, Map<string, string>>();
  for (const [scanner, own] of groupBy(alerts, (alert) => alert.scanner)) {
    const paths = own.flatMap(({ place, flow = [] }) => [...(place ? [place] : []), ...flow].map(({ path }) => path));
    resolved.set(scanner, resolvePaths(paths, dir, files));
  }
  const known = new Set(files);
  // Some scanners do not escape a percent sign in a file's name.
  return ({ scanner }, { uri, path }) => resolved.get(scanner)?.get(path) ?? (known.has(uri) ? uri : undefined);
}

/** `isStale`: the scanner quotes code that the file does not have, so its line numbers may be wrong too. */
function quotationOf(
  { line = 1, endLine = line, column, endColumn, snippet }: NonNullable<Alert["place"]>,
  { text, lines }: { text: string; lines: readonly string[] },
): { line: number; endLine: number; text?: string; isStale: boolean } | undefined {
  const quoted = snippet?.replace(/…$/, "").trim();
  const found = quoted ? findQuotation(text, quoted, line) : undefined;
  const isAtItsLine = !found || (found.line <= endLine && found.endLine >= line);
  const first = isAtItsLine ? line : found.line;
  if (first > lines.length) return undefined;
  const length = Math.min(Math.max(endLine - line, 0), MAX_QUOTED_LINES - 1);
  const part = length === 0 && column && endColumn ? lines[first - 1]?.slice(column - 1, endColumn - 1).trim() : "";
  return {
    line: first,
    endLine: Math.min(first + length, lines.length),
    text: isAtItsLine && part && part.length >= 3 ? part : undefined,
    isStale: Boolean(quoted) && !found,
  };
}

function wordsOf(alert: Alert, scanner: Scanner | undefined, isStale: boolean): Parameters<typeof findingAt>[2] {
  const { ruleId, message, severity, cwe } = alert;
  const rule = scanner?.rules.find(({ id }) => id === ruleId);
  const explanation = rule?.fullDescription?.trim() === message ? undefined : rule?.fullDescription;
  const warning = isStale && "The scanner quotes other code than is here, so the file may have changed since the scan.";
  const description = [`${scanner?.name} reports, by its rule ${ruleId}: ${message}`, explanation, warning];
  return {
    title: oneLine(message.split(/(?<=\.)\s+(?=[A-Z])/)[0] || ruleId, MAX_TITLE_LENGTH),
    description: description.filter(Boolean).join("\n\n"),
    severity,
    cwe,
    source: "scanner",
    rule: ruleId,
  };
}

/** What the reader should know before trusting the verdicts. */
export function noticesOn({ scanners }: Scan, placed: readonly PlacedAlert[] = []): string[] {
  const stale = placed.filter((each) => each.finding && each.isStale).length;
  const unplaced = placed.filter((each) => !each.finding && ["not-found", "not-read"].includes(each.state)).length;
  return [
    ...scanners.filter(({ failed }) => failed).map(({ name }) => `${oneLine(name)} says that its scan did not finish.`),
    ...(unplaced > 0
      ? [`${counted(unplaced, "alert")} could not be checked: the code was not found or not read.`]
      : []),
    ...(stale > 0 ? [`The code of ${counted(stale, "alert")} has changed since the scan. Scan again to be sure.`] : []),
  ];
}
