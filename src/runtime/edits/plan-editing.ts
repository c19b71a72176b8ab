import { KINDS } from "../../analysis/kinds.js";
import type { RunRequest } from "../../analysis/request.js";
import type { Survey } from "../../source/index.js";
import type { RunContext } from "../work/work.js";
import type { Editing, EditingOptions } from "./editing.js";

/** Nothing for a plan that only reads, which then loads neither trees nor the sandbox. */
export async function editingFor(
  { plan, corpus }: Pick<EditingOptions, "plan" | "corpus">,
  request: RunRequest,
  survey: Survey,
  context: RunContext,
): Promise<Editing | undefined> {
  if (!plan.phases.some(({ written }) => written.edits)) return undefined;
  const [{ Editing }, { FixJudge }] = await Promise.all([import("./editing.js"), import("./fix-judge.js")]);
  const judge = KINDS[request.kind].fixesFindings ? new FixJudge(request, survey, context) : undefined;
  return Editing.open({ job: context.job, signal: context.signal, plan, corpus, ownFiles: request.ownFiles, judge });
}
