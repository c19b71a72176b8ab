import { groupBy } from "../../../contracts/data.js";
import { counted, formatCount } from "../../../contracts/format.js";
import type { Route, RouteAccess } from "../../../source/types.js";
import { describedRoutes } from "../../described-routes.js";
import type { RunReport } from "../../result.js";
import { type Block, type Cell, groupedTable, numberColumns, placeOf, prose, type Section, table } from "../outline.js";

const NAMED_LANGUAGES = 5;
const NAMED_RISKS = 5;
/** A longer guard is shown without its arguments. */
const LONGEST_GUARD = 44;
/** With this many guards in common, a file's routes name them once. Fewer read better on each row. */
const GUARDS_WORTH_SHARING = 3;

/** How many routes have each kind of access. A report that an older release stored has none, which is `unknown`. */
export function accessCounts({ routes }: RunReport): Record<RouteAccess, number> {
  const counts = { guarded: 0, open: 0, unknown: 0 };
  for (const { access } of routes) counts[access ?? "unknown"]++;
  return counts;
}

/** Such as `12 guarded, 3 open`. */
export function accessSummary(report: RunReport): string {
  const counts = accessCounts(report);
  if (counts.guarded === 0) return "No guard was seen that checks access";
  return Object.entries(counts)
    .flatMap(([access, count]) => (count ? `${formatCount(count)} ${access}` : []))
    .join(", ");
}

export function unguarded({ routes }: RunReport): Route[] {
  return routes.filter(({ missingGuards }) => missingGuards.length > 0);
}

function nameOf({ method, path }: Pick<Route, "method" | "path">): string {
  return `${method} ${path}`;
}

function listed(guards: string[]): string {
  return guards.map((guard) => (guard.length > LONGEST_GUARD ? guard.replace(/\(.*\)$/s, "(…)") : guard)).join(", ");
}

function sharedGuards(routes: Route[]): string[] {
  const shared = (guard: string): boolean => routes.length > 1 && routes.every(({ guards }) => guards.includes(guard));
  return routes[0]?.guards.filter(shared) ?? [];
}

/** `named` are the guards that stand above or below the row already. */
function rowOf(route: Route, named: string[], withAccess: boolean): Cell[] {
  const { method, path, line, handler, missingGuards, unresolved } = route;
  const guards = listed(route.guards.filter((guard) => !named.includes(guard)));
  const lacks = `lacks ${missingGuards.join(", ")}`;
  return [
    { text: method, tone: ["GET", "HEAD", "OPTIONS"].includes(method) ? "good" : "accent" },
    unresolved ? { text: path, tone: "warn" } : path,
    { text: String(line), tone: "muted" },
    { text: route.source ? "(from the model)" : handler.replace("(inline)", ""), tone: "muted" },
    { text: withAccess ? route.access : "", tone: route.access === "open" ? "warn" : "muted" },
    missingGuards.length > 0 ? { text: guards ? `${guards} (${lacks})` : `(${lacks})`, tone: "warn" } : guards,
  ];
}

function routesSection(report: RunReport): Section {
  const { routes } = report;
  if (routes.length === 0) {
    return { title: "Routes", note: "none", blocks: [prose("No route of a framework that Troupe knows.", "muted")] };
  }
  const withAccess = accessCounts(report).unknown < routes.length;
  const everywhere = sharedGuards(routes);
  const inOrder = routes.toSorted((a, b) => a.file.localeCompare(b.file, "en") || a.line - b.line);
  const groups = [...groupBy(inOrder, ({ file }) => file)].map(([title, group]) => {
    const shared = sharedGuards(group).filter((guard) => !everywhere.includes(guard));
    const common = shared.length >= GUARDS_WORTH_SHARING ? shared : [];
    const note = common.length > 0 ? `In front of each: ${listed(common)}.` : undefined;
    return { title, note, rows: group.map((route) => rowOf(route, [...everywhere, ...common], withAccess)) };
  });
  const blocks: Block[] = [
    groupedTable(
      [
        { title: "Method", type: "code" },
        { title: "Path", type: "code" },
        { title: "Line", type: "number" },
        { title: "Handler", type: "code" },
        { title: "Access" },
        { title: "Guards" },
      ],
      groups,
    ),
  ];
  if (everywhere.length > 0) blocks.push(prose(`In front of every route: ${listed(everywhere)}.`, "muted"));
  blocks.push(prose(`Access: ${accessSummary(report)}. Checks inside a handler are not counted.`, "muted"));
  const frameworks = [...new Set(routes.map(({ framework, source }) => (source ? "from the model" : framework)))];
  return { title: "Routes", note: `${formatCount(routes.length)}, ${frameworks.join(", ")}`, blocks };
}

function remarks(title: string, routes: Route[], remark: (route: Route) => string | undefined): Section[] {
  const items = routes.map((route) => ({
    title: { text: nameOf(route), tone: "warn" as const },
    place: placeOf(route),
    text: remark(route),
  }));
  return items.length > 0 ? [{ title, note: String(items.length), blocks: [{ kind: "list", items }] }] : [];
}

function describedSections(report: RunReport): Section[] {
  const described = describedRoutes(report.outputs);
  const known = new Set(report.routes.filter(({ source }) => !source).map(nameOf));
  const items = described.map((route) => ({
    title: known.has(nameOf(route)) ? nameOf(route) : `${nameOf(route)} (from the model alone)`,
    place: placeOf(route),
    text: [route.purpose, route.auth && `Auth: ${route.auth}`].filter(Boolean).join("\n"),
  }));
  return items.length > 0 ? [{ title: "What the routes do", blocks: [{ kind: "list", items }] }] : [];
}

export function overviewSections({ source }: RunReport): Section[] {
  if (!source || source.languages.length === 0) return [];
  const { languages, symbols, riskiest } = source;
  const lines = languages.reduce((sum, language) => sum + language.lines, 0);
  const sizes = languages
    .slice(0, NAMED_LANGUAGES)
    .map((language) => [language.name, formatCount(language.files), formatCount(language.lines)]);
  const numbers = numberColumns("Files", "Lines");
  const code: Section = {
    title: "Code",
    note: `${counted(lines, "line")}, ${counted(symbols, "symbol")}`,
    blocks: [table([{ title: "Language" }, ...numbers], sizes)],
  };
  if (riskiest.length === 0) return [code];
  const risks = table(
    [{ title: "Risk", type: "number" }, { title: "File", type: "code" }, { title: "Why" }],
    riskiest
      .slice(0, NAMED_RISKS)
      .map(({ risk, path, reasons }) => [String(Math.round(risk)), path, { text: reasons.join("; "), tone: "muted" }]),
  );
  return [code, { title: "Read these first", blocks: [risks] }];
}

/** What the static pass found, and what the model said of the routes. */
export function sourceSections(report: RunReport): Section[] {
  return [...overviewSections(report), ...routeSections(report)];
}

/** The route table, the remarks on it, and what the model said of the routes. */
export function routeSections(report: RunReport): Section[] {
  const unresolved = report.routes.filter((route) => route.unresolved);
  return [
    routesSection(report),
    ...remarks("Missing guards", unguarded(report), (route) => `Its siblings have ${route.missingGuards.join(", ")}.`),
    ...remarks("Paths not known in full", unresolved, (route) => route.unresolved),
    ...describedSections(report),
  ];
}
