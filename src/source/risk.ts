import { counted } from "../contracts/format.js";
import { APPLICATION_ROLES, type Role } from "../contracts/role.js";
import { distancesFrom } from "./graph.js";
import { isCode } from "./paths.js";
import { templateFinder } from "./roles/templates.js";
import type { Outline, SinkKind } from "./syntax/ir.js";
import { isReadable, type Route, type SourceFile } from "./types.js";

const POINTS = { routes: 35, missingGuard: 15, reachable: 25, nearSink: 5, recent: 10 };
const ROLE_POINTS: Partial<Record<Role, number>> = { code: 5, template: 4, config: 3 };
const SINK_POINTS: Record<SinkKind, number> = { process: 25, deserialising: 20, query: 15, template: 10, file: 10 };
/** Keeps every file that is no part of the application below every file that is. */
const OUTSIDE_FACTOR = 0.02;

export interface Evidence {
  routes: readonly Route[];
  /** The files in which routes' handlers are defined. */
  handlerFiles: readonly string[];
  recent: ReadonlySet<string>;
  sinksOf(path: string): Outline["sinks"] | undefined;
  /** The strings in a file that may name templates. */
  templateNamesIn(path: string): readonly string[] | undefined;
}

/** Sets each readable file's `risk` and `riskReasons`. */
export function rankByRisk(files: readonly SourceFile[], evidence: Evidence): void {
  const { routes, handlerFiles, recent, sinksOf } = evidence;
  const declaring = new Set(routes.map((route) => route.file));
  const unguarded = new Set(routes.filter((route) => route.missingGuards.length).map((route) => route.file));
  const distances = distancesFrom([...declaring, ...handlerFiles], files);
  const sinks = (path: string): [SinkKind, number][] => Object.entries(sinksOf(path) ?? {}) as [SinkKind, number][];

  const readable = files.filter(isReadable);
  for (const file of readable) {
    let points = ROLE_POINTS[file.role] ?? 0;
    const add = (more: number, reason: string): void => {
      points += more;
      file.riskReasons.push(reason);
    };
    const distance = distances.get(file.path);
    if (distance === 0) add(POINTS.routes, declaring.has(file.path) ? "declares routes" : "handles routes");
    else if (distance) add(POINTS.reachable / distance, `reachable from a route in ${counted(distance, "import")}`);
    if (unguarded.has(file.path)) add(POINTS.missingGuard, "a route lacks a guard that its siblings have");
    for (const [kind, line] of sinks(file.path)) add(SINK_POINTS[kind], `${kind} call at line ${line}`);
    const near = file.imports.find((path) => sinks(path).length);
    if (near) add(POINTS.nearSink, `near a ${sinks(near)[0]?.[0]} call in ${near}`);
    if (recent.has(file.path)) add(isCode(file.language) ? POINTS.recent : 1, "recently changed");
    file.risk = Math.round(Math.min(100, points) * (APPLICATION_ROLES.includes(file.role) ? 1 : OUTSIDE_FACTOR));
  }
  rankTemplates(readable, evidence);
}

/** A template is as risky as the riskiest file that renders it, directly or through other templates. */
function rankTemplates(files: readonly SourceFile[], { templateNamesIn }: Evidence): void {
  const unranked = new Map(files.filter(({ role }) => role === "template").map((file) => [file.path, file]));
  const find = templateFinder([...unranked.keys()]);
  const renderers = files.filter(({ role }) => role === "code").sort((a, b) => b.risk - a.risk);
  for (const renderer of renderers) {
    const reached = [renderer];
    // The loop also visits what it appends.
    for (const { path } of reached) {
      for (const name of templateNamesIn(path) ?? []) {
        const template = unranked.get(find(name, path) ?? "");
        if (!template) continue;
        unranked.delete(template.path);
        template.risk = Math.max(template.risk, renderer.risk);
        template.riskReasons.push(`rendered by ${renderer.path}`);
        reached.push(template);
      }
    }
  }
}
