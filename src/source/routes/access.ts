import { groupBy } from "../../contracts/data.js";
import { isMarked } from "../evaluate/read.js";
import type { Tree } from "../imports/tree.js";
import { type Expr, isKind } from "../syntax/ir.js";
import type { Route } from "../types.js";
import { lastName, nodesIn } from "./written.js";

/**
 * - `checks`: it decides who may pass.
 * - `opens`: it declares the route open, which sets aside the checks outside it.
 * - `passes`: it has another job, such as parsing, logging or opening a database.
 */
type GuardRole = "checks" | "opens" | "passes" | "unclear";

/** These patterns read a guard's name as lower-case words: `auth.requireUser()` is `auth require user`. */
const words = (source: string): RegExp => new RegExp(String.raw`\b(?:${source})\b`);
const OPENS = words(
  "allow (anonymous|any|unauthenticated)|permit all|(is )?public( access)?$|(no|skip) auth|login not required|anonymous",
);
/** It has a word of access in its name, and yet lets anybody through. */
const ONLY_SOUNDS_LIKE_ONE = words(
  `csrf|xsrf|forgery|antiforgery|authenticity|cors|cross origin|throttl\\w*|rate ?limit\\w*|limiter|optional|guest|headers?|helmet|access log\\w*|content security|passport (initialize|session)|redirect if authenticated|security requirements?`,
);
/** It admits only those who have not signed in, as on a login page. `redirectIfNotLoggedIn` does the opposite. */
const ONLY_STRANGERS = words(
  "(is|ensure|require|check|must be) (not (authenticated|logged|signed)|(logged|signed) out)",
);
/** The name of a guard that decides who may pass. */
const CHECKS = words(
  `auth|authed|authn|authz|o?auth2?|authenticat\\w+|authori[sz]\\w+|logged|login|signed|sign ?in|jwt|bearer|permissions?|permitted|roles?|admins?|staff|superuser|moderator|owner(ship)?|guards?|secured?|protect(ed)?|acl|rbac|can|granted|deny all|fallback policy|abilit(y|ies)|api ?key|passes test|current (\\w+ )?user|has (any )?(authority|scope)|(requires?|required|verify|check|ensure|validate|with|must) (\\w+ )*(user|token|key|session|access|scopes?|member|signature)|(user|token|key|session|access) (required|check)|verified`,
);
/** The name of a guard with another job. */
const PASSES = words(
  `json|urlencoded|body|parser|multer|upload|static|compress\\w*|gzip|cookies?|session|flash|log|logger|logging|morgan|trac(e|ing)|metrics?|request ?id|real ip|recover(y|er)?|timeout|errors?|exceptions?|db|database|conn(ection)?|engine|redis|repo(sitory)?|service|client|settings|config|cache\\w*|transaction\\w*|atomic|valid\\w*|schema|serializ\\w+|pagina\\w+|params|locale|i18n|language|time ?zone|bindings|^(set|find|load|build|prepare|get)|^(web|api|public procedure)$|timing|https|ssl`,
);
/** An error handler or a logger mentions 401 and 403 in its code, and yet turns nobody away. */
const REPORTS_REFUSALS = words("errors?|exceptions?|log|logger|logging|metrics?");
/** What code mentions when it turns a caller away. */
const REFUSAL = /^40[13]$|unauthori[sz]ed|forbidden|permission_?denied|access_?denied|not_?authenticated/i;
const MENTIONS_REFUSAL = /"40[13]"|unauthori[sz]ed|forbidden|permission_?denied|access_?denied|not_?authenticated/i;
const READS = ["GET", "HEAD", "OPTIONS"];

/** A guard without its arguments. */
export const kindOf = (guard: string): string => guard.replace(/(\(|(?<!:):(?!:)).*/s, "");

function wordsOf(guard: string): string {
  const spaced = kindOf(guard).replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, "$1$3 $2$4");
  return spaced
    .toLowerCase()
    .replace(/[^a-z\d]+/g, " ")
    .trim();
}

/** `<?a>` says that a guard may apply, and `<?a or b>` that one of the two does. */
function roleOfMarked(guard: string): GuardRole {
  const options = guard.replace(/^<\?|>$/g, "").split(" or ");
  if (options.length > 1 && options.every(namesACheck)) return "checks";
  return options.some(mayCheck) ? "unclear" : "passes";
}

function roleOf(guard: string, method: string, refuses: (name: string) => boolean): GuardRole {
  if (isMarked(guard)) return roleOfMarked(guard);
  const name = wordsOf(guard);
  if (OPENS.test(name) || /^auth=None$|^\w+\("(permitAll(\(\))?|PUBLIC_ACCESS)"\)$/.test(guard)) return "opens";
  if (name.endsWith("or read only") && READS.includes(method)) return "passes";
  if (/optional=true|required=false|\(false\)/i.test(guard)) return "passes";
  if (ONLY_SOUNDS_LIKE_ONE.test(name) && !/^auth\b(?! optional)/.test(name)) return "passes";
  if (ONLY_STRANGERS.test(name)) return "passes";
  if (CHECKS.test(name)) return "checks";
  if (REPORTS_REFUSALS.test(name)) return "passes";
  if (refuses(kindOf(guard).replace(/.*[.\\]/, ""))) return "checks";
  return PASSES.test(name) ? "passes" : "unclear";
}

/** Whether a guard's name says that it decides who may pass. */
export function namesACheck(guard: string): boolean {
  return roleOf(guard, "ANY", () => false) === "checks";
}

/** False if a guard's name says that it has another job. */
export function mayCheck(guard: string): boolean {
  return roleOf(guard.replaceAll("<?", ""), "ANY", () => false) !== "passes";
}

function refusesIn(code: Expr): boolean {
  const mentions = (part: Expr): boolean => typeof part === "string" && /^(40[13]|unauthorized|forbidden)$/i.test(part);
  return nodesIn(code).some((node) => {
    if (node.kind === "call") return [...node.args, ...(node.named ?? []).map(([, value]) => value)].some(mentions);
    if (node.kind === "record") return node.fields.some(([key, value]) => key === "code" && mentions(value));
    if (node.kind === "set") return mentions(node.value);
    return (node.kind === "name" || node.kind === "member") && REFUSAL.test(lastName(node));
  });
}

/** Of these names, those of functions and classes whose own code answers 401 or 403. */
function refusing(tree: Tree, names: ReadonlySet<string>): Set<string> {
  const found = new Set<string>();
  if (names.size === 0) return found;
  for (const path of tree.matching(MENTIONS_REFUSAL, names))
    for (const node of nodesIn(tree.code(path))) {
      const declared = node.kind === "set" && !isKind(node.value, "import") ? lastName(node.target) : undefined;
      const name = node.kind === "function" || node.kind === "class" ? node.name : declared;
      if (name && names.has(name) && refusesIn(node)) found.add(name);
    }
  return found;
}

/** The routes of each application. Each framework, and each top folder of a monorepo, is taken for one. */
export function byApplication(routes: readonly Route[]): Route[][] {
  const topFolderOf = (file: string): string => file.slice(0, file.indexOf("/") + 1);
  return [...groupBy(routes, ({ framework, file }) => `${framework} ${topFolderOf(file)}`).values()];
}

/** Sets `accessChecks` and `access`. */
export function markAccess(routes: readonly Route[], tree: Tree): void {
  // A first pass only collects the guards whose names say too little, so that their code is searched once for all.
  const asked = new Set<string>();
  const note = (name: string): boolean => {
    asked.add(name);
    return false;
  };
  for (const guard of new Set(routes.flatMap(({ guards }) => guards))) roleOf(guard, "ANY", note);
  const refusers = refusing(tree, asked);
  const unchecked = new Set<Route>();
  for (const route of routes) {
    const roles = route.guards.map((guard) => roleOf(guard, route.method, (name) => refusers.has(name)));
    const opened = roles.lastIndexOf("opens");
    route.accessChecks = route.guards.filter((_, at) => at > opened && roles[at] === "checks");
    if (route.accessChecks.length > 0) route.access = "guarded";
    else if (roles.includes("unclear", opened + 1)) route.access = "unknown";
    else if (opened >= 0) route.access = "open";
    else unchecked.add(route);
  }
  // Where no check was seen at all, the application may well make them in a way that is not read here.
  for (const application of byApplication(routes))
    if (application.some(({ access }) => access === "guarded"))
      for (const route of application) if (unchecked.has(route) && !route.unresolved) route.access = "open";
}
