// Turns findings into verifiers' tasks. Those in one place share a prefix, and each verifier knows of the others.
import { groupBy } from "../contracts/data.js";
import { gravity } from "../contracts/severity.js";
import { oneLine } from "../contracts/text.js";
import { ProgramIndex } from "../source/context/program.js";
import type { SourceFunction, Survey } from "../source/index.js";
import type { ListTraits, RankedItem } from "../swarm/inputs.js";
import type { Phase } from "../swarm/plan.js";
import { withHiddenFields } from "../swarm/template.js";
import type { Finding } from "./result.js";

/** A file with more findings than this makes several groups, so that each one's code fits its prefix. */
const MAX_GROUP_SIZE = 8;
/** Findings outside a group that its verifiers are told of. */
const MAX_OUTSIDE_NEIGHBOURS = 8;
const ROW_WIDTH = 300;

/** What an entry of `claims` holds beside its finding. `{{ item }}` does not show these. */
export interface ClaimFields {
  /** The findings that are verified from the same prefix, itself included. */
  group: readonly Finding[];
  /** The findings that it may be a duplicate of, and itself, as the prompt numbers them. Empty for a lone finding. */
  candidates: readonly Finding[];
  /** The same, in words. */
  neighbours: string;
}

/** Whether some phase fans out over the `claims` of a phase whose output is `findings`. */
export function verifiesClaims(phases: readonly Phase[]): boolean {
  const finders = new Set(phases.filter(({ written }) => written.output === "findings").map(({ id }) => id));
  return phases.some(({ each }) => each?.root === "phase" && finders.has(each.phase) && each.path[0] === "claims");
}

/** A model's report of a flaw that the static pass has found too: the model's words, and the lead's trace. */
export function withLead(reported: Finding, lead: Finding): Finding {
  const { severity } = gravity(lead.severity) < gravity(reported.severity) ? lead : reported;
  return { ...reported, severity, ...(lead.trace && { trace: lead.trace }) };
}

/**
 * A task for each distinct finding that needs a verdict. Known and dismissed findings need none but stay in their
 * groups, so that a new baseline changes no prompt.
 */
export function claimItems(findings: readonly Finding[], traits: ListTraits<Finding>, survey: Survey): RankedItem[] {
  const places = distinct(findings, traits);
  const all = [...places.keys()].sort((a, b) => a.file.localeCompare(b.file, "en") || a.line - b.line);
  const connectedWith = connections(all, ProgramIndex.of(survey));
  return groupsOf(all).flatMap((group) => {
    const outside = new Set(group.flatMap(connectedWith).filter((other) => !group.includes(other)));
    const together = [...group, ...[...outside].slice(0, MAX_OUTSIDE_NEIGHBOURS)];
    const candidates = together.length > 1 ? together : [];
    const fields = { group: () => group, candidates: () => candidates, neighbours: () => describe(candidates) };
    const unjudged = group.filter((finding) => places.get(finding) !== undefined);
    return unjudged.map((finding) => ({
      place: places.get(finding) as string,
      label: oneLine(traits.label(finding), ROW_WIDTH),
      brief: traits.brief(finding),
      basis: JSON.stringify([traits.basis(finding), candidates.map(({ fingerprint }) => fingerprint)]),
      rank: traits.rank(finding),
      sharesOpening: unjudged.length > 1,
      foreseen: finding.source === "static",
      load: () => withHiddenFields(finding, fields),
    }));
  });
}

/**
 * One finding for each flaw: its gravest report, in a model's words if there are any. Each maps to the key of its
 * verifier's task, or to nothing if it needs no verdict.
 */
function distinct(findings: readonly Finding[], traits: ListTraits<Finding>): Map<Finding, string | undefined> {
  const places = new Map<Finding, string | undefined>();
  const keyOf = (finding: Finding): string => traits.identity(finding) ?? `${finding.fingerprint}:${finding.line}`;
  for (const twins of groupBy(findings, keyOf).values()) {
    const gravestFirst = twins.sort((a, b) => traits.rank(a) - traits.rank(b));
    const lead = gravestFirst.find(({ source }) => source === "static");
    const reported = gravestFirst.find(({ source }) => source !== "static");
    const finding = reported && lead ? withLead(reported, lead) : (reported ?? lead);
    if (finding) places.set(finding, traits.identity(finding));
  }
  return places;
}

/** Cuts each file's findings, which come in the order of their lines, into groups of about one size. */
function groupsOf(findings: readonly Finding[]): Finding[][] {
  return [...groupBy(findings, ({ file }) => file).values()].flatMap((inFile) => {
    const size = Math.ceil(inFile.length / Math.ceil(inFile.length / MAX_GROUP_SIZE));
    const groups: Finding[][] = [];
    for (let start = 0; start < inFile.length; start += size) groups.push(inFile.slice(start, start + size));
    return groups;
  });
}

/** One flaw is often reported at both ends of a call, so findings are connected by calls and by their traces. */
function connections(findings: readonly Finding[], program: ProgramIndex): (finding: Finding) => Finding[] {
  const byFunction = groupBy(findings, (finding) => program.functionsAround(finding)[0]);
  return (finding) => {
    const [own] = program.functionsAround(finding);
    const calls = own ? [...program.callersOf(own), ...program.calleesOf(own)] : [];
    const onTrace = (finding.trace ?? []).flatMap((step) => program.functionsAround(step).slice(0, 1));
    const near: SourceFunction[] = [...(own ? [own] : []), ...onTrace, ...calls.map((call) => call.function)];
    return near.flatMap((other) => byFunction.get(other) ?? []);
  };
}

function describe(candidates: readonly Finding[]): string {
  if (candidates.length === 0) return "";
  const rows = candidates.map(({ file, line, cwe, title }, index) =>
    oneLine(`${index + 1}. ${file}:${line} ${title}${cwe ? ` (${cwe})` : ""}`, ROW_WIDTH),
  );
  const lead =
    "These were reported in the same code, and yours is one of them. If yours is the same flaw as another, so that " +
    "one fix removes both, give that one's number as duplicateOf beside your verdict. Two flaws of one kind are not " +
    "duplicates.";
  return `${lead}\n<reported>\n${rows.join("\n")}\n</reported>\n`;
}
