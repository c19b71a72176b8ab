import { groupBy } from "../../contracts/data.js";
import { rereadParsed } from "../cache.js";
import { resolverOf } from "../imports/edges.js";
import { type Source, Tree } from "../imports/tree.js";
import type { ProgramText } from "../inspect.js";
import { packOf } from "../packs/index.js";
import type { Pack } from "../packs/pack.js";
import { unpacked } from "../syntax/packed.js";
import type { Lead, Route, Secret, SourceFunction, TextSecret } from "../types.js";
import { CallGraph } from "./call-graph.js";
import { type FoundLead, LeadList } from "./lead-list.js";
import { FlowProgram, type FollowedFile } from "./program.js";
import { MAX_FUNCTION_VALUES } from "./summarise.js";
import type { FileSummary } from "./summary.js";
import { extended, IndexedTable, type TableExtension } from "./table.js";

const MAX_LEADS = 2_000;
const MAX_NAMED_IN_NOTICES = 10;

export interface FollowRequest {
  dir: string;
  sources: (Source & ProgramText & { secrets?: TextSecret[] })[];
  routes: Route[];
  imports: [path: string, targets: string[]][];
  /** A project's own rules, by language. */
  rules?: Record<string, TableExtension>;
}

export interface Followed {
  functions: SourceFunction[];
  leads: Lead[];
  secrets: Secret[];
  notices: string[];
}

/** Links the files' summaries into a call graph, and follows input along it. It runs on a worker. */
export function follow({ dir, sources, routes, imports, rules = {} }: FollowRequest): Followed {
  const tree = new Tree(dir, sources);
  const summarised = sources.filter(({ path, summary, cacheFile }) => (summary || cacheFile) && packOf(path)?.flow);
  const texts = new Map(summarised.map((source) => [source.path, source]));
  const tables = new Map<Pack, IndexedTable>();
  const tableOf = (pack: Pack): IndexedTable => {
    const known = tables.get(pack);
    if (known) return known;
    const packages = new Set([...tree.links].flatMap(([path, links]) => (packOf(path) === pack ? links.imports : [])));
    const table = new IndexedTable(extended(pack.flow ?? {}, rules[pack.language] ?? {}), packages);
    tables.set(pack, table);
    return table;
  };
  const program = new FlowProgram({
    tree,
    resolve: resolverOf(tree),
    imports: new Map(imports),
    paths: [...texts.keys()],
    summaryOf: (path) => summaryIn(texts.get(path) ?? {}),
    tableOf,
  });
  for (const route of routes) program.addRoute(route);
  const files = program.run();
  const graph = new CallGraph(files, (file, index) => program.routesOf(file, index));
  const found = [...files, ...sources.map(({ path, secrets = [] }) => ({ path, leads: secretLeads(path, secrets) }))];
  const leads = leadsOf(found, graph);
  const notices = noticesOf(files);
  if (leads.length > MAX_LEADS) notices.push(`Only the first ${MAX_LEADS} of ${leads.length} leads are listed.`);
  const secrets = found.flatMap((file) => file.leads).flatMap(secretsOf);
  return { functions: graph.functions, leads: leads.slice(0, MAX_LEADS), secrets, notices };
}

function summaryIn({ summary = "", cacheFile }: ProgramText): FileSummary {
  return JSON.parse(unpacked(cacheFile ? rereadParsed(cacheFile).summary : summary));
}

function secretLeads(file: string, secrets: TextSecret[]): FoundLead[] {
  return secrets.map(({ label, line, text }, index) => {
    const repeat = secrets.findIndex((other) => other.text === text) < index;
    return { flaw: "secret", file, line, label, steps: [], secret: text, repeat, function: 0 };
  });
}

/** One for each line of a secret, since reports quote by the line. */
function secretsOf({ file, line, secret = "" }: FoundLead): Secret[] {
  return secret
    .split("\n")
    .flatMap((text, index) => (text.trim() ? { file, line: line + index, text: text.trim() } : []));
}

function leadsOf(files: Pick<FollowedFile, "path" | "leads">[], graph: CallGraph): Lead[] {
  const routeTo = graph.nearestRoutes();
  const list = new LeadList();
  for (const { path, leads } of files)
    for (const lead of leads) if (!lead.repeat) list.add({ ...lead, function: graph.indexOf(path, lead.function) });
  const leads = list.all().map(({ flaw, file, line, label, steps, stored, function: within }): Lead => {
    const route = steps.length ? routeTo.get(within) : undefined;
    const name = route && `${route.method} ${route.path}`;
    const start = route ? [{ file: route.file, line: route.line, note: `the route ${name}` }] : [];
    return { flaw, file, line, label, route: name, stored: stored || undefined, trace: [...start, ...steps] };
  });
  leads.sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line);
  return onePerFileName(leads.filter((lead, index) => !isNextColumn(lead, leads[index - 1])));
}

/** A route that makes a file's name from one input, and then opens, copies and removes the file, has one flaw. */
function onePerFileName(leads: Lead[]): Lead[] {
  const paths = leads.filter(({ flaw, route }) => flaw === "path" && route);
  const byInput = groupBy(paths, ({ trace }) => JSON.stringify(trace.slice(0, 2)));
  const repeats = [...byInput.values()].flatMap((same) =>
    same.sort((a, b) => a.trace.length - b.trace.length).slice(1),
  );
  const dropped = new Set(repeats);
  return leads.filter((lead) => !dropped.has(lead));
}

/** A template that writes one stored row, a column a line, has one flaw. */
function isNextColumn(lead: Lead, above: Lead | undefined): boolean {
  return Boolean(lead.stored && above?.stored && above.file === lead.file && lead.line - above.line <= 2);
}

function noticesOf(files: FollowedFile[]): string[] {
  const gaps = files.flatMap(({ path, functions, failure, shallow }) => [
    ...(shallow ? [`${path} has objects so entangled that part of it was followed without their fields`] : []),
    ...(failure ? [`${path} was not followed to its end (${failure})`] : []),
    ...functions
      .filter(({ cut }) => cut)
      .map(
        ({ name, line }) =>
          `${name || "the code"} at ${path}:${line} was followed for only its first ${MAX_FUNCTION_VALUES} values`,
      ),
  ]);
  const more = gaps.length - MAX_NAMED_IN_NOTICES;
  const named = [
    ...gaps.slice(0, MAX_NAMED_IN_NOTICES),
    ...(more > 0 ? [`${more} more were not followed to their ends`] : []),
  ];
  return named.map((gap) => `Leads may be missing: ${gap}.`);
}
