import { counted } from "../contracts/format.js";
import { APPLICATION_ROLES, type Role } from "../contracts/role.js";
import { distancesFrom } from "./graph.js";
import { isCode } from "./paths.js";
import { templateFinder } from "./roles/templates.js";
import type { Outline, SinkKind } from "./syntax/ir.js";
import { isReadable, type Lead, type Route, type SourceFile } from "./types.js";

const POINTS = { routes: 35, missingGuard: 15, reachable: 25, nearSink: 5, recent: 10 };
/** For a file that input reaches a sink in, one that it passes through, and one with a flaw that needs no input. */
const LEAD_POINTS = { sink: 60, step: 35, settled: 20 };
/** Calls that are only known to be of a risky kind count for less than a route, however many a file has. */
const MAX_SINK_POINTS = 25;
const ROLE_POINTS: Partial<Record<Role, number>> = { code: 5, template: 4, config: 3 };
const SINK_POINTS: Record<SinkKind, number> = { process: 25, deserialising: 20, query: 15, template: 10, file: 10 };
/** Keeps every file that is no part of the application below every file that is. */
const OUTSIDE_FACTOR = 0.02;

export interface Evidence {
  routes: readonly Route[];
  leads: readonly Lead[];
  /** The files in which routes' handlers are defined. */
  handlerFiles: readonly string[];
  recent: ReadonlySet<string>;
  sinksOf(path: string): Outline["sinks"] | undefined;
  /** The strings in a file that may name templates. */
  templateNamesIn(path: string): readonly string[] | undefined;
}

/** Sets each readable file's `risk`, `riskReasons` and `renders`. */
export function rankByRisk(files: readonly SourceFile[], evidence: Evidence): void {
  const { routes, handlerFiles, recent, sinksOf } = evidence;
  const declaring = new Set(routes.map((route) => route.file));
  const unguarded = new Set(routes.filter((route) => route.missingGuards.length).map((route) => route.file));
  const distances = distancesFrom([...declaring, ...handlerFiles], files);
  const sinks = (path: string): [SinkKind, number][] => Object.entries(sinksOf(path) ?? {}) as [SinkKind, number][];

  const leadsByFile = leadEvidence(evidence.leads);

  const readable = files.filter(isReadable);
  for (const file of readable) {
    let points = ROLE_POINTS[file.role] ?? 0;
    const add = (more: number, reason: string): void => {
      points += more;
      file.riskReasons.push(reason);
    };
    const lead = leadsByFile.get(file.path);
    if (lead) add(lead.points, lead.reason);
    const distance = distances.get(file.path);
    if (distance === 0) add(POINTS.routes, declaring.has(file.path) ? "declares routes" : "handles routes");
    else if (distance) add(POINTS.reachable / distance, `reachable from a route in ${counted(distance, "import")}`);
    if (unguarded.has(file.path)) add(POINTS.missingGuard, "a route lacks a guard that its siblings have");
    let sinkRoom = MAX_SINK_POINTS;
    for (const [kind, line] of sinks(file.path)) {
      const worth = Math.min(sinkRoom, SINK_POINTS[kind]);
      sinkRoom -= worth;
      add(worth, `${kind} call at line ${line}`);
    }
    const near = file.imports.find((path) => sinks(path).length);
    if (near) add(POINTS.nearSink, `near a ${sinks(near)[0]?.[0]} call in ${near}`);
    if (recent.has(file.path)) add(isCode(file.language) ? POINTS.recent : 1, "recently changed");
    file.risk = Math.round(Math.min(100, points) * (APPLICATION_ROLES.includes(file.role) ? 1 : OUTSIDE_FACTOR));
  }
  rankTemplates(readable, evidence);
}

/** For each file, the weightiest part that it has in any lead. */
function leadEvidence(leads: readonly Lead[]): Map<string, { points: number; reason: string }> {
  const best = new Map<string, { points: number; reason: string }>();
  const note = (path: string, points: number, reason: string): void => {
    if (points > (best.get(path)?.points ?? 0)) best.set(path, { points, reason });
  };
  for (const { flaw, file, line, trace } of leads) {
    note(file, trace.length > 0 ? LEAD_POINTS.sink : LEAD_POINTS.settled, `${flaw} lead at line ${line}`);
    for (const step of trace) note(step.file, LEAD_POINTS.step, `on the way to the ${flaw} lead at ${file}:${line}`);
  }
  return best;
}

/** A template is as risky as the riskiest file that renders it, directly or through other templates. */
function rankTemplates(files: readonly SourceFile[], { templateNamesIn }: Evidence): void {
  const unranked = new Map(files.filter(({ role }) => role === "template").map((file) => [file.path, file]));
  const find = templateFinder([...unranked.keys()]);
  for (const file of files) {
    const named = (templateNamesIn(file.path) ?? []).flatMap((name) => find(name, file.path) ?? []);
    if (named.length > 0) file.renders = [...new Set(named)];
  }
  const renderers = files.filter(({ role }) => role === "code").sort((a, b) => b.risk - a.risk);
  for (const renderer of renderers) {
    const reached = [renderer];
    // The loop also visits what it appends.
    for (const { renders = [] } of reached) {
      for (const path of renders) {
        const template = unranked.get(path);
        if (!template) continue;
        unranked.delete(template.path);
        template.risk = Math.max(template.risk, renderer.risk);
        template.riskReasons.push(`rendered by ${renderer.path}`);
        reached.push(template);
      }
    }
  }
}
