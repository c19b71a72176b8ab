// The one place that says whether two findings are the same. When in doubt they are two, since a hidden flaw costs
// more than a repeated one.
import { groupBy } from "../../contracts/data.js";
import type { CodeAnchor, KnownPlace } from "../finding-types.js";
import { familyOf } from "./cwe-families.js";

/** What identity needs of a finding, from this run or an earlier one. */
export type Identifiable = IdentifiablePlace & { otherPlaces?: readonly IdentifiablePlace[] };

type IdentifiablePlace = Pick<KnownPlace, "file" | "title" | "cwe" | "anchor" | "source" | "rule"> & {
  fingerprint?: string;
};

export interface Match<Earlier> {
  earlier: Earlier;
  /** Whether the function is as it was. */
  unchanged: boolean;
}

/** How sure a match is. Where findings compete for one earlier finding, the surest has it. */
const SURENESS = { none: 0, fingerprint: 1, linked: 2, overlapping: 3 } as const;

export function placesOf<T extends { otherPlaces?: readonly object[] }>(
  finding: T,
): (T | NonNullable<T["otherPlaces"]>[number])[] {
  return [finding, ...(finding.otherPlaces ?? [])];
}

/** For two findings in the same code: whether any of their places have one function, CWE family and overlapping code. */
export function sameFinding(a: Identifiable, b: Identifiable): boolean {
  return placesOf(a).some((one) =>
    placesOf(b).some((other) => one.file === other.file && isCertain(sureness(one, other))),
  );
}

/**
 * Pairs findings with those of an earlier time. An earlier place answers for one finding only, so a second flaw beside
 * a known one is new. `isGone` tells whether a file no longer exists, and so may have been renamed.
 */
export function matchFindings<Now extends Identifiable, Earlier extends Identifiable>(
  findings: readonly Now[],
  earlierFindings: readonly Earlier[],
  isGone: (file: string) => boolean,
): Map<Now, Match<Earlier>> {
  const earlierPlaces = earlierFindings.flatMap((earlier) => placesOf(earlier).map((then) => ({ earlier, then })));
  const byFile = groupBy(earlierPlaces, ({ then }) => then.file);
  const homeless = [...byFile].flatMap(([file, places]) => (isGone(file) ? places : []));
  const pairs = findings.flatMap((finding) =>
    placesOf(finding).flatMap((now) =>
      [...(byFile.get(now.file) ?? []), ...homeless.filter(({ then }) => mayHaveMoved(then, now))]
        .map((candidate) => ({ ...candidate, finding, now, score: sureness(candidate.then, now) }))
        .filter(({ score }) => score > SURENESS.none),
    ),
  );

  const matches = new Map<Now, Match<Earlier>>();
  const taken = new Set<IdentifiablePlace>();
  for (const { finding, now, earlier, then } of pairs.sort((a, b) => b.score - a.score)) {
    const match = matches.get(finding);
    if (taken.has(then) || (match && match.earlier !== earlier)) continue;
    taken.add(then);
    const unchanged = then.anchor?.body === now.anchor?.body;
    matches.set(finding, { earlier, unchanged: unchanged && match?.unchanged !== false });
  }
  return matches;
}

/** Within one run, findings on neighbouring lines that share a variable stay two: the model reported them apart. */
function isCertain(score: number): boolean {
  return score > SURENESS.none && Math.floor(score) !== SURENESS.linked;
}

/** Outside a function a line has no name to go by, so the lines round it must be the same too. */
function mayHaveMoved({ anchor: then }: IdentifiablePlace, { anchor: now }: IdentifiablePlace): boolean {
  if (!then || !now || then.symbol !== now.symbol) return false;
  return then.symbol !== "" || then.body === now.body;
}

function sureness(then: IdentifiablePlace, now: IdentifiablePlace): number {
  if (!sameWeakness(then, now)) return SURENESS.none;
  // The whole part of a score is its `SURENESS`. The fractions add up to less than 1, and so only break ties.
  const likeness = (then.cwe === now.cwe ? 0.2 : 0) + (then.title === now.title ? 0.2 : 0);
  if (!then.anchor || !now.anchor)
    return then.fingerprint === now.fingerprint ? SURENESS.fingerprint + likeness : SURENESS.none;
  const shared = sharedLines(then.anchor, now.anchor);
  const longest = Math.max(then.anchor.quoted.length, now.anchor.quoted.length);
  if (shared > 0) return SURENESS.overlapping + likeness + shared / longest / 2;
  // Only the lines that were beside the earlier finding count. One that was written since may be a new flaw.
  const { linked } = then.anchor;
  return now.anchor.quoted.some((mark) => linked.includes(readMark(mark).line))
    ? SURENESS.linked + likeness
    : SURENESS.none;
}

/**
 * Without a CWE, only the titles tell two flaws on one line apart. They match if the longer has every word of the
 * shorter, and is less than twice as long.
 */
function sameWeakness(a: IdentifiablePlace, b: IdentifiablePlace): boolean {
  // A scanner's rules each make a claim of their own, though many share a CWE.
  if (a.source === "scanner" && b.source === "scanner") return a.rule === b.rule;
  if (a.cwe && b.cwe) return familyOf(a.cwe) === familyOf(b.cwe);
  const [fewer = [], more = []] = [a, b].map(({ title }) => wordsOf(title)).sort((x, y) => x.length - y.length);
  return fewer.length * 2 > more.length && fewer.every((word) => more.includes(word));
}

function wordsOf(title: string): string[] {
  return title.toLowerCase().match(/[\p{L}\d]+/gu) ?? [title];
}

function sharedLines(a: CodeAnchor, b: CodeAnchor): number {
  const others = b.quoted.map(readMark);
  return a.quoted
    .map(readMark)
    .filter(({ line, from, to }) => others.some((other) => other.line === line && other.from < to && from < other.to))
    .length;
}

function readMark(mark: string): { line: string; from: number; to: number } {
  const [line = "", from = 0, to = Number.POSITIVE_INFINITY] = mark.split(/[:-]/);
  return { line, from: Number(from), to: Number(to) };
}
