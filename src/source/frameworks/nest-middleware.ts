import { core, is, isMarked, itemsOf, marked, nameOf, native, option, textOf, thing } from "../evaluate/read.js";
import type { Class, Site, Thing, Value, ValueWithExpr } from "../evaluate/values.js";
import { labels } from "../routes/declare.js";

/** One `consumer.apply(…).exclude(…).forRoutes(…)` of a module's `configure`. */
export interface AppliedMiddleware {
  file: string;
  guards: string[];
  excluded: ValueWithExpr[];
  targets: ValueWithExpr[];
}

export interface NestRoute {
  controller: Class;
  verb: string;
  /** Without the global prefix and the version. */
  path: string;
}

/** Runs the `configure` of a module, if it has one. */
export function middlewareOf(site: Site, module: Class): AppliedMiddleware[] {
  const found: AppliedMiddleware[] = [];
  const apply = native(({ args }) => {
    const applied: AppliedMiddleware = { file: module.file, guards: labels(...args), excluded: [], targets: [] };
    found.push(applied);
    const gather = (into: ValueWithExpr[], result: () => Value): Value =>
      native((call) => {
        into.push(...itemsOf(...call.args));
        return result();
      });
    const proxy: Thing = thing({
      exclude: gather(applied.excluded, () => proxy),
      forRoutes: gather(applied.targets, () => consumer),
    });
    return proxy;
  });
  const consumer: Thing = thing({ apply });
  const configure = site.program.member(module, "configure");
  if (configure) site.program.call(configure.value, [consumer], site);
  return found;
}

/** With `below`, a pattern also covers the paths that go on from it. */
function fits(pattern: string, path: string, below: boolean): boolean {
  const [start = "", wildcard] = pattern.split(/\(\.\*\)|\{?\/?\*|:\w+\*/);
  const wanted = start.split("/").filter(Boolean);
  const parts = path.split("/").filter(Boolean);
  const sameStart = wanted.every((part, at) => part === parts[at] || (part.startsWith(":") && at < parts.length));
  return sameStart && (below || wildcard !== undefined || wanted.length === parts.length);
}

/** Undefined where the source does not settle it. */
function covers(target: ValueWithExpr, { controller, verb, path }: NestRoute, excludes: boolean): boolean | undefined {
  const subject = core(target.value);
  if (is(subject, "class")) return subject.expr === controller.expr;
  const pattern = textOf(option(target, "path") ?? target);
  const method = nameOf(option(target, "method")?.value) ?? "ALL";
  if (method !== "ALL" && method !== verb) return false;
  if (isMarked(pattern)) return undefined;
  return fits(pattern, path, !excludes && method === "ALL");
}

/** The middleware in front of a route. One that only may be there is marked. */
export function middlewareFor(all: readonly AppliedMiddleware[], route: NestRoute): string[] {
  return all.flatMap(({ guards, excluded, targets }) => {
    const ins = targets.map((target) => covers(target, route, false));
    const outs = excluded.map((target) => covers(target, route, true));
    if (outs.includes(true) || ins.every((answer) => answer === false)) return [];
    return ins.includes(true) && !outs.includes(undefined) ? guards : guards.map(marked);
  });
}
