// Gives each finding of a review the part of the change that is nearest to it.
import { shortened } from "../contracts/text.js";
import type { Secret } from "../source/index.js";
import { surveyOfCopies } from "./base-survey.js";
import type { ChangedFile } from "./change.js";
import type { Hunk } from "./hunks.js";
import { SecretMask } from "./masking.js";
import type { Repository } from "./repository.js";
import type { DiffLine, Finding } from "./result.js";

/** Of a long hunk, so many lines are kept on each side of the edit that is nearest to the finding. */
const LINES_AROUND = 12;
const LONGEST_LINE = 500;

/** `oldLine` is its number in the base commit. */
type HunkLine = DiffLine & { oldLine: number };

/** A finding in a file that the change adds, or does not touch, gets no diff. Secrets are masked on both sides. */
export async function withDiffs(findings: Finding[], { change, survey }: Repository): Promise<Finding[]> {
  const paths = new Set(findings.map(({ file }) => file));
  const edited = [...(change?.files.values() ?? [])].filter(({ path, before }) => paths.has(path) && before);
  if (edited.length === 0) return findings;
  const hunksByPath = new Map(edited.map(({ path, hunks }) => [path, hunks.map(linesOf)]));
  const now = new SecretMask(survey.secrets);
  const before = new SecretMask(await secretsBefore(edited));
  return findings.map((finding) => {
    const diff = nearestLines(hunksByPath.get(finding.file) ?? [], finding).map(({ mark, line, oldLine, text }) => {
      const masked = mark === "-" ? before.line(text, finding.file, oldLine) : now.line(text, finding.file, line);
      return { mark, line, text: shortened(masked, LONGEST_LINE) };
    });
    return diff.length > 0 ? { ...finding, diff } : finding;
  });
}

/** A removed line may hold a secret that the files no longer have. */
async function secretsBefore(edited: readonly ChangedFile[]): Promise<Secret[]> {
  const withRemovals = edited.filter(({ hunks }) => hunks.some(({ text }) => text.includes("\n-")));
  if (withRemovals.length === 0) return [];
  const { secrets } = await surveyOfCopies(new Map(withRemovals.map(({ path, before }) => [path, before?.text ?? ""])));
  return [...secrets];
}

function linesOf({ oldStart, newStart, text }: Hunk): HunkLine[] {
  const lines: HunkLine[] = [];
  let [oldLine, line] = [oldStart, newStart];
  for (const row of text.split("\n").slice(1, -1)) {
    const mark = row.charAt(0) || " ";
    if (mark !== "+" && mark !== "-" && mark !== " ") continue;
    lines.push({ mark, line, oldLine, text: row.slice(1) });
    if (mark !== "-") line += 1;
    if (mark !== "+") oldLine += 1;
  }
  return lines;
}

function nearestLines(hunks: readonly HunkLine[][], finding: Finding): HunkLine[] {
  let nearest = { hunk: [] as HunkLine[], index: 0, distance: Number.POSITIVE_INFINITY };
  for (const hunk of hunks) {
    for (const [index, { mark, line }] of hunk.entries()) {
      const distance = Math.max(finding.line - line, line - finding.endLine, 0);
      if (mark !== " " && distance < nearest.distance) nearest = { hunk, index, distance };
    }
  }
  const { hunk, index } = nearest;
  return hunk.slice(Math.max(0, index - LINES_AROUND), index + LINES_AROUND + 1);
}
