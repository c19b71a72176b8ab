// Entries of an answer that are checked against their schema and the files. One that fails goes back to the model, and
// is dropped if repairs do not mend it, so that it does not cost the answer's other entries.
import { z } from "zod";
import { valueAt } from "../contracts/data.js";
import { messageOf } from "../contracts/errors.js";
import { counted } from "../contracts/format.js";
import { gravity, SEVERITIES, type Severity } from "../contracts/severity.js";
import { oneLine } from "../contracts/text.js";
import { droppedFrom, type Task } from "../swarm/board.js";
import type { TaskError } from "../swarm/types.js";

const NAMED_IN_NOTICE = 5;
const NAME_WIDTH = 80;

export interface Dropped {
  /** As the model wrote it. */
  entry: unknown;
  reason: string;
}

/** A transform whose complaint becomes an issue of the schema. */
export function checking<In, Out>(check: (value: In) => Out): (value: In, context: z.RefinementCtx) => Out {
  return (value, context) => {
    try {
      return check(value);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
      return z.NEVER;
    }
  };
}

/**
 * For an object with lists of checked entries. An answer of the wrong shape still fails, and so does one that is
 * malformed and has no sound entry: it would read as "nothing was found".
 */
export function droppingFailures(schema: z.ZodType<object>): z.ZodType {
  return z.unknown().transform((answer, context) => {
    const whole = schema.safeParse(answer);
    if (whole.success) return whole.data;
    const { issues } = whole.error;
    if (issues.every(({ path }) => typeof path[1] === "number")) {
      const { lists, dropped } = withoutEntries(answer as Lists, issues);
      const kept = schema.parse(lists);
      const anyLeft = Object.values(kept).some((list) => Array.isArray(list) && list.length > 0);
      if (anyLeft || issues.every(({ code }) => code === "custom")) return { ...kept, dropped };
    }
    context.addIssue({ code: "custom", message: z.prettifyError(whole.error) });
    return z.NEVER;
  });
}

type Lists = Record<string, unknown[]>;

/** Each issue's path begins with a list's name and an index. */
function withoutEntries(answer: Lists, issues: readonly z.core.$ZodIssue[]): { lists: Lists; dropped: Dropped[] } {
  const lists = { ...answer };
  const dropped: Dropped[] = [];
  for (const name of new Set(issues.map(({ path }) => String(path[0])))) {
    lists[name] = (answer[name] ?? []).filter((entry, index) => {
      const own = issues.filter(({ path }) => path[0] === name && path[1] === index);
      const reasons = own.map(({ path: [, , field], message }) => (field ? `${String(field)}: ${message}` : message));
      if (own.length > 0) dropped.push({ entry, reason: reasons.join("; ") });
      return own.length === 0;
    });
  }
  return { lists, dropped };
}

/** Nothing if no task's answer lost an entry. */
export function droppedNotice(tasks: readonly Task[]): string | undefined {
  const dropped = droppedBy(tasks);
  if (dropped.length === 0) return undefined;
  const lead = `Left out ${counted(dropped.length, "claim")} with a wrong field, quotation or line`;
  return `${lead}: ${namesOf(dropped)}. The JSON report has each, under "dropped" in its task's output.`;
}

/** Of an answer's dropped entries, the findings that could have failed the run. One with no valid severity could. */
export function droppedAtOrAbove(dropped: unknown, failOn: Severity | undefined): Dropped[] {
  if (failOn === undefined) return [];
  return ((dropped ?? []) as Dropped[]).filter(({ entry }) => {
    const isFinding = ["title", "severity", "evidence"].some((field) => valueAt(entry, [field]) !== undefined);
    const severity = SEVERITIES.find((known) => known === valueAt(entry, ["severity"])) ?? failOn;
    return isFinding && gravity(severity) <= gravity(failOn);
  });
}

/** Why `--fail-on` cannot call the run clean, if a finding that it would have counted was dropped. */
export function droppedStop(tasks: readonly Task[], failOn: Severity | undefined): TaskError | undefined {
  const dropped = droppedAtOrAbove(droppedBy(tasks), failOn);
  if (dropped.length === 0) return undefined;
  const lead = `${counted(dropped.length, "finding")} that --fail-on ${failOn} would count could not be checked against the files`;
  return { kind: "invalid-output", message: `${lead}: ${namesOf(dropped)}. Going on asks the model again.` };
}

function droppedBy(tasks: readonly Task[]): Dropped[] {
  return tasks.flatMap(({ phase, ending }) => (droppedFrom(phase, ending?.output) ?? []) as Dropped[]);
}

function namesOf(dropped: readonly Dropped[]): string {
  const names = dropped.slice(0, NAMED_IN_NOTICE).map(({ entry }) => {
    const [file, line, title = ""] = ["file", "line", "title"].map((field) => {
      const value = valueAt(entry, [field]);
      return typeof value === "object" ? undefined : value;
    });
    return oneLine(`${file ?? "?"}:${line ?? "?"} ${title}`, NAME_WIDTH).trim();
  });
  return names.join("; ");
}
