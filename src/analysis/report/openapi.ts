import type { Route } from "../../source/types.js";
import type { RunReport } from "../result.js";
import { placeOf } from "./outline.js";

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

const INTEGER = /^(int|\[0-9\]\+|\\d\+)$/;

/** A parameter in each framework's syntax. The first that matches at a place wins. */
const PARAMETER = new RegExp(
  [
    String.raw`<\?(?<unresolved>[^>]*)>`,
    String.raw`<(?:(?<converter>\w+)(?:\([^)]*\))?:)?(?<angled>\w+)>`,
    String.raw`\{\*{0,2}(?<braced>\w+)(?:\.\.\.|\?|=[^{}]*)?(?::(?<pattern>(?:[^{}]|\{[^{}]*\})*))?\}`,
    String.raw`\[\[?(?:\.\.\.)?(?<bracketed>[\w-]+)\]\]?`,
    String.raw`:(?<colon>[A-Za-z_]\w*)(?:\([^)]*\)|\{(?:[^{}]|\{[^{}]*\})*\})?[?*+]?`,
    String.raw`\*+(?<starred>\w*)`,
  ].join("|"),
  "g",
);

interface Parameter {
  name: string;
  in: "path";
  required: true;
  schema: { type: "string" | "integer" };
}

function templateOf(route: Route): { path: string; parameters: Parameter[] } {
  const parameters: Parameter[] = [];
  // Go's `{$}` ends a path, and Express's `{/:id}` is an optional part.
  const plain = route.path
    .replace("{$}", "")
    .replace(/\{([/.][^{}]*)\}/g, "$1")
    // Django Ninja puts a converter first, and Rails has its optional parts in brackets.
    .replace(/\{(int|str|slug|uuid|path):(\w+)\}/g, "<$1:$2>")
    .replace(/[()]/g, (bracket) => (route.framework === "rails" ? "" : bracket));
  const path = plain.replace(PARAMETER, (...match: unknown[]) => {
    const groups = match.at(-1) as Record<string, string | undefined>;
    const { unresolved, angled, braced, bracketed, colon, starred, converter, pattern } = groups;
    const base =
      unresolved === undefined ? (angled ?? braced ?? bracketed ?? colon ?? (starred || "rest")) : "unresolved";
    const name = parameters.some((other) => other.name === base) ? `${base}${parameters.length + 1}` : base;
    const type = INTEGER.test(converter ?? pattern ?? "") ? "integer" : "string";
    parameters.push({ name, in: "path", required: true, schema: { type } });
    return `{${name}}`;
  });
  return { path: path.startsWith("/") ? path : `/${path}`, parameters };
}

function operationOf(route: Route, parameters: Parameter[]): object {
  const { handler, framework, guards, access, missingGuards, unresolved } = route;
  return {
    summary: handler === "(inline)" ? undefined : handler,
    parameters: parameters.length > 0 ? parameters : undefined,
    responses: { default: { description: "Not known from the route's declaration." } },
    "x-troupe": { source: placeOf(route), path: route.path, framework, guards, access, missingGuards, unresolved },
  };
}

/**
 * The routes as OpenAPI 3.1. A route for any method fills the methods that no other route has. One that OpenAPI has
 * no place for, such as a server action or a second route of the same method and path, goes under `x-troupe-other-routes`.
 */
export function openApiOf({ incomplete, project, routes }: RunReport): object {
  const paths: Record<string, Record<string, object>> = {};
  /** Paths that differ only in their parameters' names are one path to OpenAPI. */
  const templates = new Map<string, ReturnType<typeof templateOf>>();
  const others: Route[] = [];
  for (const route of routes.toSorted((a, b) => Number(a.method === "ANY") - Number(b.method === "ANY"))) {
    const own = templateOf(route);
    const shape = own.path.replace(/\{[^{}]*\}/g, "{}");
    const template = templates.get(shape) ?? own;
    templates.set(shape, template);
    const free = METHODS.filter(
      (method) => (route.method === "ANY" || route.method.toLowerCase() === method) && !paths[template.path]?.[method],
    );
    if (free.length === 0 || route.path.includes("#")) {
      others.push(route);
      continue;
    }
    const operation = operationOf(route, template.parameters);
    for (const method of free) paths[template.path] = { ...paths[template.path], [method]: operation };
  }
  return {
    openapi: "3.1.0",
    info: { title: project, version: "unknown", description: "The routes that Troupe's static pass found." },
    paths,
    "x-troupe-incomplete": incomplete?.message,
    "x-troupe-other-routes": others.length > 0 ? others : undefined,
  };
}
