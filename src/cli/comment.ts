// What `--comment` does.
import type { Command } from "commander";
import { takePullRequestTarget } from "../analysis/forge/target.js";
import type { RunReport } from "../analysis/result.js";
import { messageOf } from "../contracts/errors.js";
import { counted } from "../contracts/format.js";
import type { TaskEdit } from "../edits/types.js";
import { EXIT, interruption, note } from "./exit.js";

/** Posts a report that has been written already. A failure is told, and never thrown. */
export type Commenter = (report: RunReport, dir: string, fixes?: readonly TaskEdit[]) => Promise<void>;

/** Nothing without `--comment`. Call it first: it refuses missing variables, and keeps the token from every child. */
export async function commenterFor(command: Command): Promise<Commenter | undefined> {
  const { comment, pull } = command.opts<{ comment?: boolean; pull?: number }>();
  if (!comment) return undefined;
  const target = await takePullRequestTarget(process.env, pull);
  return async (report, dir, fixes) => {
    if (interruption().aborted) return;
    try {
      const { PullRequest } = await import("../analysis/forge/github.js");
      const { postReview } = await import("../analysis/forge/post-review.js");
      const pullRequest = new PullRequest(target, { signal: interruption() });
      const { commented, alreadyCommented, inSummary } = await postReview(pullRequest, report, dir, fixes);
      const counts = `${counted(commented, "new comment")}, ${alreadyCommented} there already, ${inSummary} in the summary`;
      note(`Reviewed ${pullRequest.name}: ${counts}.`);
    } catch (error) {
      const again = `troupe report ${report.session} --comment${pull ? ` --pull ${pull}` : ""}`;
      note(`troupe: The review was not posted. ${messageOf(error)}\nThe report is kept, and "${again}" posts it.`);
      process.exitCode ||= EXIT.incomplete;
    }
  };
}
