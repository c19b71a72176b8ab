import { marked } from "../evaluate/read.js";

/** Undefined where the source does not settle it. */
export type Truth = boolean | undefined;

export function anyOf(verdicts: readonly Truth[]): Truth {
  if (verdicts.includes(true)) return true;
  return verdicts.includes(undefined) ? undefined : false;
}

export function allOf(verdicts: readonly Truth[]): Truth {
  if (verdicts.includes(false)) return false;
  return verdicts.includes(undefined) ? undefined : true;
}

/** Whether a rule for some methods covers a route. One that answers every method is covered only in part. */
export function coversMethod(listed: readonly string[], method: string): Truth {
  if (listed.length === 0) return true;
  return /^any$/i.test(method) ? undefined : listed.some((own) => own.toUpperCase() === method.toUpperCase());
}

/** Of rules that are tried in order, the guard of the first that applies. If an earlier one may, it is marked. */
export function firstGuard(rules: readonly (readonly [applies: Truth, guard: string])[]): string[] {
  const end = rules.findIndex(([applies]) => applies);
  const possible = rules.slice(0, end < 0 ? undefined : end + 1).filter(([applies]) => applies !== false);
  const guards = [...new Set(possible.map(([, guard]) => guard))];
  if (guards.length === 0 || (end >= 0 && guards.length === 1)) return guards;
  return [marked([...guards, ...(end < 0 ? ["nothing"] : [])].join(" or "))];
}
