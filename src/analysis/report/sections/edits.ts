import { counted } from "../../../contracts/format.js";
import type { CheckResult, RunEdits, TaskEdit } from "../../../edits/types.js";
import { KINDS } from "../../kinds.js";
import type { RunReport } from "../../result.js";
import { type Block, prose, type Section } from "../outline.js";

/** A longer diff is cut. `--format patch` has all of it. */
const MAX_DIFF_LINES = 200;

function inState({ tasks }: RunEdits, state: TaskEdit["state"]): TaskEdit[] {
  return tasks.filter((task) => task.state === state);
}

/** Without the lines that only git needs. */
function diffBlock(patch: string): Block {
  const lines = patch
    .trimEnd()
    .split("\n")
    .filter((line) => !/^(diff --git |index [\da-f]+\.\.)/.test(line));
  const rest = lines.length > MAX_DIFF_LINES ? [`… and ${counted(lines.length - MAX_DIFF_LINES, "more line")}`] : [];
  return { kind: "code", language: "diff", text: [...lines.slice(0, MAX_DIFF_LINES), ...rest].join("\n") };
}

function checkBlocks(check: CheckResult | undefined, lead: string = "Check"): Block[] {
  if (!check) return [];
  if (check.passed) return [prose(`${lead} passed: ${check.command}`, "good")];
  const output: Block[] = check.output ? [{ kind: "code", text: check.output }] : [];
  return [prose(`${lead} ${check.problem}: ${check.command}`, "bad"), ...output];
}

export function mergedCheckBlocks(check: CheckResult | undefined): Block[] {
  return checkBlocks(check, "The check of all patches together");
}

function taskBlocks({ label, patch, check, reason }: TaskEdit): Block[] {
  const why = reason && check?.passed !== false ? [prose(reason, "warn")] : [];
  return [prose(label, "accent"), ...(patch ? [diffBlock(patch)] : []), ...checkBlocks(check), ...why];
}

/** A finding that was left as it is, with the agent's reason. */
function excuseBlocks({ label, note }: TaskEdit): Block[] {
  return [prose(label, "accent"), ...(note ? [prose(note, "muted")] : [])];
}

/** Each diff with its check: first those in the merged patch, and then those that were left out of it. */
export function editSections({ edits, kind }: RunReport): Section[] {
  if (!edits) return [];
  const { fixesFindings } = KINDS[kind];
  const changed = inState(edits, "changed");
  const leftOut = inState(edits, "failed").filter(({ patch, check }) => patch || check);
  const unchanged = inState(edits, "unchanged");
  const names = unchanged.map(({ label }) => label).join(", ");
  const section = (title: string, tasks: TaskEdit[], blocks: Block[]): Section[] =>
    tasks.length > 0 ? [{ title, note: String(tasks.length), blocks }] : [];
  const merged = [...changed.flatMap(taskBlocks), ...mergedCheckBlocks(edits.check)];
  const untouched = fixesFindings ? unchanged.flatMap(excuseBlocks) : [prose(names, "muted")];
  return [
    ...section(fixesFindings ? "Fixed" : "Changes", changed, merged),
    ...section(fixesFindings ? "Proposals" : "Left out", leftOut, leftOut.flatMap(taskBlocks)),
    ...section(fixesFindings ? "No patch" : "Unchanged", unchanged, untouched),
  ];
}

/** Such as `48 changed, 1 unchanged, 1 failed`. */
export function editTally({ edits, kind }: RunReport): string | undefined {
  if (!edits) return undefined;
  const count = (state: TaskEdit["state"]): number => inState(edits, state).length;
  if (!KINDS[kind].fixesFindings)
    return `${count("changed")} changed, ${count("unchanged")} unchanged, ${count("failed")} failed`;
  const proposals = inState(edits, "failed").filter(({ patch }) => patch).length;
  return `${count("changed")} of ${counted(edits.tasks.length, "finding")} fixed, ${counted(proposals, "proposal")}`;
}

export function applyAdvice({ edits, session }: RunReport): Block[] {
  if (!edits?.patch) return [];
  const advice = `Your files are as they were. To change ${counted(edits.files.length, "file")}:`;
  return [prose(advice), { kind: "code", text: `troupe apply ${session}` }];
}
