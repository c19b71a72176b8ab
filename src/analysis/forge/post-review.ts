import type { TaskEdit } from "../../edits/types.js";
import { git } from "../../process/git.js";
import { matchFindings, placesOf } from "../identity/same-finding.js";
import { standing } from "../report/finding-parts.js";
import type { ReportedFinding, RunReport } from "../result.js";
import { LaterCode } from "../tracking/comparison.js";
import { rangeInPatch } from "./diff-lines.js";
import { type LineComment, type PullRequest, RejectedContent } from "./github.js";
import {
  commentBody,
  findingOfComment,
  isSummary,
  laterReviewBody,
  summaryBody,
  withdrawnBody,
} from "./review-text.js";
import { suggestionIn, suggestionOf } from "./suggestion.js";

/** The gravest get a comment each, and the rest go in the summary. */
export const MAX_LINE_COMMENTS = 50;

export interface PostedReview {
  /** Findings that got a comment now, that had one already, and that are only in the summary. */
  commented: number;
  alreadyCommented: number;
  inSummary: number;
}

/**
 * Puts a report on a pull request: one summary, which later runs rewrite, and one comment for each finding, however
 * many runs report it. `dir` is the folder that was examined. A small one of the `fixes` is a suggestion.
 */
export async function postReview(
  pull: PullRequest,
  report: RunReport,
  dir: string,
  fixes: readonly TaskEdit[] = [],
): Promise<PostedReview> {
  const commit = await pull.head();
  const isOwn = await pull.ownership();
  const summary = (await pull.reviews()).find((review) => isOwn(review) && isSummary(review.body));
  const earlier = (await pull.comments()).filter(isOwn).flatMap((post) => {
    const finding = findingOfComment(post.body);
    return finding ? [{ ...finding, post }] : [];
  });
  const reported = [...report.findings, ...(report.dismissed ?? [])];
  const matches = matchFindings(reported, earlier, new LaterCode(report).isGone);

  const open = standing(report.findings);
  const fresh = open.filter((finding) => !matches.has(finding));
  let comments = await lineComments(pull, fresh, dir, fixes);
  const summaryNow = (): string =>
    summaryBody(
      report,
      commit,
      fresh.filter((finding) => !comments.has(finding)),
    );
  const create = async (): Promise<void> => {
    if (summary && comments.size === 0) return;
    await pull.createReview(commit, summary ? laterReviewBody(comments.size) : summaryNow(), [...comments.values()]);
  };
  await create().catch((error: unknown) => {
    // GitHub does not say which line it refused, as when a push has just changed the diff.
    if (!(error instanceof RejectedContent) || comments.size === 0) throw error;
    comments = new Map();
    return create();
  });
  if (summary && summary.body !== summaryNow()) await pull.updateReview(summary.id, summaryNow());

  const findingOf = new Map([...matches].map(([finding, match]) => [match.earlier.post, finding]));
  for (const { post } of earlier) {
    const body = revisedBody(post.body ?? "", findingOf.get(post), report);
    if (body !== post.body) await pull.updateComment(post.id, body);
  }
  const commented = comments.size;
  return { commented, alreadyCommented: open.length - fresh.length, inSummary: fresh.length - commented };
}

async function lineComments(
  pull: PullRequest,
  findings: readonly ReportedFinding[],
  dir: string,
  fixes: readonly TaskEdit[],
): Promise<Map<ReportedFinding, LineComment>> {
  if (findings.length === 0) return new Map();
  // A report's paths begin at the folder that was examined, and GitHub's at the top of the repository.
  const prefix = (await git(dir, ["rev-parse", "--show-prefix"])).stdout.replace(/\n$/, "");
  const patches = new Map((await pull.files()).map(({ filename, patch }) => [filename, patch]));
  const placed = findings.flatMap((finding) => {
    const fix = fixes.find((task) => task.state === "changed" && task.finding?.id === finding.id);
    const suggestion = fix && suggestionOf(fix, patches);
    if (suggestion) return [[finding, { ...suggestion, body: commentBody(finding) + suggestion.body }] as const];
    const [comment] = placesOf(finding).flatMap((place) => {
      const path = prefix + place.file;
      const range = rangeInPatch(patches.get(path) ?? "", place);
      return range ? [{ path, ...range, body: commentBody(finding) }] : [];
    });
    return comment ? [[finding, comment] as const] : [];
  });
  return new Map(placed.slice(0, MAX_LINE_COMMENTS));
}

/** A comment is never deleted, since people may have answered it. */
function revisedBody(body: string, finding: ReportedFinding | undefined, report: RunReport): string {
  if (!finding) return report.complete ? withdrawnBody(body, "the latest review did not report this again.") : body;
  if (report.dismissed?.includes(finding)) return withdrawnBody(body, "this finding has been dismissed.");
  if (finding.status === "refuted") return withdrawnBody(commentBody(finding), "a verifier has since refuted this.");
  return commentBody(finding) + suggestionIn(body);
}
