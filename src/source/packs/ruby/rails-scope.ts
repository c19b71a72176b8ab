import type { ValueWithExpr } from "../../evaluate/values.js";

/** What the enclosing blocks of a routes file have said so far. */
export interface RailsScope {
  path: string;
  /** The path below which shallow routes lie. */
  shallowPath: string;
  module: string;
  guards: readonly string[];
  /** Options that routes and resources inside it inherit, such as `controller`, `only` and `shallow`. */
  options: ReadonlyMap<string, ValueWithExpr>;
  level?: "resources" | "resource" | "nested" | "member" | "collection" | "new";
  /** Outermost first. */
  resources: readonly RailsResource[];
}

export interface RailsResource {
  isSingular: boolean;
  isShallow: boolean;
  collectionPath: string;
  memberPath: string;
  /** Where what is nested in it lies. */
  nestedPath: string;
}

export const TOP_SCOPE: RailsScope = {
  path: "",
  shallowPath: "",
  module: "",
  guards: [],
  options: new Map(),
  resources: [],
};

/** Rails writes an optional segment as `(/:page)`, and no path but the root ends in a slash. */
export function railsPath(...parts: string[]): string {
  const path = `/${parts.join("/")}`
    .replace(/\/+/g, "/")
    .replace(/(.)\/$/, "$1")
    .replace(/\/(\(+)\/?/g, "$1/");
  // Where every segment is optional, the first slash stands outside: `/(:locale)`.
  const isAllOptional = /^(\(+[^)]+\))(\(+\/:[^)]+\))*$/.test(path);
  return isAllOptional ? path.replace(/^(\(+)\//, "/$1") : path;
}

export function isDirectlyInResource({ level }: RailsScope): boolean {
  return level === "resources" || level === "resource";
}

/** The scope of a `member`, `collection`, `new` or `nested` block of the innermost resource. */
export function resourceScope(scope: RailsScope, level: string, newPath: string): RailsScope {
  const resource = scope.resources.at(-1);
  if (!resource) return scope;
  const { isShallow, isSingular, collectionPath, memberPath, nestedPath } = resource;
  const shallowBase = isShallow && !isSingular ? scope.shallowPath : scope.path;
  if (level === "member") return { ...scope, level, path: railsPath(shallowBase, memberPath) };
  if (level === "nested") return { ...scope, level, path: railsPath(shallowBase, nestedPath) };
  if (level === "new") return { ...scope, level, path: railsPath(scope.path, collectionPath, newPath) };
  return { ...scope, level: "collection", path: railsPath(scope.path, collectionPath) };
}
