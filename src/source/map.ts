import { groupBy } from "../contracts/data.js";
import { counted } from "../contracts/format.js";
import { approximateTokens, oneLine } from "../contracts/text.js";
import { centrality, distancesFrom } from "./graph.js";
import { isReadable, type Route, type SourceFile, type Survey } from "./types.js";

const SYMBOLS_PER_FILE = 12;
/** The shares of the budget at which these sections stop. Files take what is left. */
const ENTRIES_SHARE = 0.2;
const ROUTES_SHARE = 0.55;
const FOLDERS_SHARE = 0.65;

/** A repository in at most about `tokens` tokens: where requests come in, its routes, its folders, then its files. */
export function repoMap(survey: Survey, tokens: number): string {
  const files = survey.files.filter(isReadable);
  const lines: string[] = [];
  let bytes = 0;

  function section(title: string, rows: readonly string[], share: number): void {
    const more = (count: number): string => `  and ${count} more`;
    const fits = (row: string): boolean =>
      approximateTokens(bytes + Buffer.byteLength(`${row}\n${more(rows.length)}\n`)) <= tokens * share;
    const add = (row: string): void => {
      lines.push(row);
      bytes += Buffer.byteLength(row) + 1;
    };
    for (const [index, text] of rows.entries()) {
      const row = `${index ? "" : `${title}\n`}  ${oneLine(text)}`;
      if (!fits(row)) {
        if (index) add(more(rows.length - index));
        return;
      }
      add(row);
    }
  }

  const entries = entryPoints(survey.routes, files);
  section("Entry points:", [...entries.values()], ENTRIES_SHARE);
  section("Routes:", spreadOverFiles(survey.routes).map(routeRow), ROUTES_SHARE);
  section(`Folders (${files.length} files):`, folderRows(files), FOLDERS_SHARE);
  section("Files, from the entry points inwards, with symbol:line:", byImportance(files, entries).map(fileRow), 1);
  return lines.join("\n");
}

/** A row for each file that declares routes, then for each that only handles them. Those with the most go first. */
function entryPoints(routes: readonly Route[], files: readonly SourceFile[]): Map<string, string> {
  const readable = new Set(files.map(({ path }) => path));
  const rows = new Map<string, string>();
  const add = (verb: string, groups: Map<string, Route[]>): void => {
    for (const [path, { length }] of [...groups].sort(([, a], [, b]) => b.length - a.length))
      if (readable.has(path) && !rows.has(path)) rows.set(path, `${path} ${verb} ${counted(length, "route")}`);
  };
  add(
    "declares",
    groupBy(routes, ({ file }) => file),
  );
  add(
    "handles",
    groupBy(routes, ({ handledAt }) => handledAt?.file ?? ""),
  );
  return rows;
}

/** Where not all routes fit, each handler's file should have one: the first of each, then the second, and so on. */
function spreadOverFiles(routes: readonly Route[]): Route[] {
  const groups = groupBy(routes, ({ handledAt, file }) => handledAt?.file ?? file);
  const turns = [...groups.values()].flatMap((group) => group.map((route, turn) => ({ route, turn })));
  return turns.sort((a, b) => a.turn - b.turn).map(({ route }) => route);
}

function folderRows(files: readonly SourceFile[]): string[] {
  const counts = new Map<string, number>();
  for (const { path } of files) {
    const folder = `${path.split("/").slice(0, -1).slice(0, 2).join("/") || "."}/`;
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).map(([folder, count]) => `${folder} ${count}`);
}

function routeRow({ method, path, file, line, guards, missingGuards }: Route): string {
  const lacks = missingGuards.length ? ` lacks ${missingGuards.join(", ")}` : "";
  return `${method} ${path} ${file}:${line}${guards.length ? ` [${guards.join(", ")}]` : ""}${lacks}`;
}

/** The files that the entry points lead to, those that they rely on most first. Then the others, most central first. */
function byImportance(files: readonly SourceFile[], entries: ReadonlyMap<string, string>): SourceFile[] {
  const application = files.filter((file) => file.role !== "test");
  const reached = distancesFrom(entries.keys(), application);
  const inside = centrality(application.filter(({ path }) => reached.has(path)));
  const overall = centrality(application);
  const tier = ({ path, symbols }: SourceFile): number => (symbols.length > 0 ? 1 + Number(reached.has(path)) : 0);
  const score = ({ path, symbols }: SourceFile): number => {
    const distance = reached.get(path);
    if (symbols.length === 0) return 0;
    return distance === undefined ? (overall.get(path) ?? 0) : (inside.get(path) ?? 0) / (1 + distance) ** 2;
  };
  return files.toSorted((a, b) => tier(b) - tier(a) || score(b) - score(a));
}

function fileRow({ path, symbols }: SourceFile): string {
  const weight = { class: 0, function: 0, method: 1, type: 2, constant: 3 };
  const shown = symbols.toSorted((a, b) => weight[a.kind] - weight[b.kind]).slice(0, SYMBOLS_PER_FILE);
  return [path, ...shown.map(({ name, line }) => `${name}:${line}`)].join(" ");
}
