import { groupBy } from "../../contracts/data.js";
import { gravity, type Severity } from "../../contracts/severity.js";
import type { CodeIndex } from "../identity/code-index.js";
import { placesOf, sameFinding } from "../identity/same-finding.js";
import type { KnownFinding, RunReport, TaskError } from "../result.js";
import type { AlertState, Scan, Triage, TriagedAlert } from "./alerts.js";
import type { PlacedAlert } from "./place-alerts.js";

/** Gives every alert the state of its finding. `placed` is absent if the run stopped before it saw the files. */
export function triageOf(
  { scanners, alerts: given }: Scan,
  placed: readonly PlacedAlert[] | undefined,
  { findings, dismissed = [], comparison }: Pick<RunReport, "findings" | "dismissed" | "comparison">,
  code: CodeIndex,
): Triage {
  if (!placed) return { scanners, alerts: given.map((alert) => ({ ...alert, state: "not-verified" })) };
  const states: (readonly [KnownFinding, AlertState])[] = [
    ...findings.map((finding) => {
      const unverified = finding.undecided ? "undecided" : "not-verified";
      return [finding, finding.status === "unverified" ? unverified : finding.status] as const;
    }),
    ...dismissed.map((finding) => [finding, "dismissed"] as const),
    ...(comparison?.stillThere ?? []).map((finding) => [finding, "in-baseline"] as const),
  ];
  const places = states.flatMap(([finding, state]) => placesOf(finding).map(({ file }) => ({ file, finding, state })));
  const byFile = groupBy(places, ({ file }) => file);
  const alerts = placed.map((each): TriagedAlert => {
    const { alert, file } = each;
    if (!each.finding) return { ...alert, file, state: each.state, reason: each.reason };
    const finding = code.anchored(each.finding);
    const match = byFile.get(finding.file)?.find((candidate) => sameFinding(candidate.finding, finding));
    // The only findings that a report holds nowhere are those that its baseline had as refuted too.
    if (!match) return { ...alert, file, state: "refuted", reason: "It is refuted, as it was in the baseline." };
    return { ...alert, file, state: match.state, findingId: match.finding.id };
  });
  return { scanners, alerts };
}

/** A triage of the wrong folder must not pass for one that cleared every alert. */
export function noAlertFound(placed: readonly PlacedAlert[] = []): TaskError | undefined {
  const sought = placed.filter((each) => each.finding || each.state !== "suppressed");
  if (sought.length === 0 || sought.some((each) => each.finding || each.state !== "not-found")) return undefined;
  return { kind: "storage", message: "No alert's code was found. Triage again, and name the folder that was scanned." };
}

/** Alerts that nobody has cleared, and that no finding stands for. */
export function uncheckedAlerts(triage: Triage | undefined, least: Severity = "info"): TriagedAlert[] {
  const unchecked = triage?.alerts.filter(({ state }) => state === "not-found" || state === "not-read") ?? [];
  return unchecked.filter(({ severity }) => gravity(severity) <= gravity(least));
}
