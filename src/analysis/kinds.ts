// All that sets one kind of run apart from another. Other files ask for a trait here, and do not test a kind's name.

export const RUN_KINDS = [
  "analyze",
  "audit",
  "review",
  "query",
  "swarm",
  "autopilot",
  "triage",
  "fix",
  "migrate",
] as const;

export type RunKind = (typeof RUN_KINDS)[number];

/** The fields of a request that only some kinds take. */
export const SPECIAL_FIELDS = ["scan", "findings", "check", "static", "audit", "maxTurns"] as const;

type SpecialField = (typeof SPECIAL_FIELDS)[number];

export interface KindTraits {
  /** Where its plan comes from: a file in `plans/`, the request's `plan`, or its `prompt`. Autopilot has none. */
  plan: "built-in" | "given" | "question" | "none";
  /** The fields of a request that it cannot do without, and the special ones that it may have. */
  needs?: readonly (SpecialField | "plan" | "prompt" | "base" | "include")[];
  takes?: readonly SpecialField[];
  /** Whether its report has findings. With `if-planned`, that depends on its plan. */
  reportsFindings: "always" | "if-planned" | "never";
  /** Whose findings it would report again, if they were still there. A model's count only if one reads every file. */
  looksFor?: readonly ("static" | "scanner" | "model")[];
  /** It calls no model when no file can be read, and then ends in this state. */
  withoutFiles?: "complete" | "incomplete";
  /** It describes the whole repository: its routes, its leads and how it is built. */
  mapsSource?: boolean;
  /** It reports only what a change brings in. */
  reviewsChange?: boolean;
  /** Its patches each mend a finding, and are judged by whether they do. */
  fixesFindings?: boolean;
}

export const KINDS: Readonly<Record<RunKind, KindTraits>> = {
  analyze: {
    plan: "built-in",
    takes: ["static"],
    reportsFindings: "always",
    looksFor: ["static"],
    withoutFiles: "complete",
    mapsSource: true,
  },
  audit: { plan: "built-in", reportsFindings: "always", looksFor: ["static", "model"], withoutFiles: "incomplete" },
  review: {
    plan: "built-in",
    needs: ["base"],
    reportsFindings: "always",
    looksFor: ["static", "model"],
    reviewsChange: true,
  },
  query: { plan: "question", needs: ["prompt"], reportsFindings: "never" },
  swarm: { plan: "given", needs: ["plan"], takes: ["audit"], reportsFindings: "if-planned", looksFor: ["model"] },
  autopilot: { plan: "none", takes: ["audit", "maxTurns"], reportsFindings: "always" },
  triage: { plan: "built-in", needs: ["scan"], reportsFindings: "always", looksFor: ["scanner"] },
  fix: { plan: "built-in", needs: ["findings", "check"], reportsFindings: "never", fixesFindings: true },
  migrate: { plan: "built-in", needs: ["prompt", "include", "check"], reportsFindings: "never" },
};

export function takes(kind: RunKind, field: SpecialField): boolean {
  const { needs = [], takes = [] } = KINDS[kind];
  return needs.includes(field) || takes.includes(field);
}

/** One prompt, whose answer is all that the run gives. */
export function isQuestion(kind: RunKind): boolean {
  return KINDS[kind].plan === "question";
}
