import { approximateTokens, oneLine } from "../contracts/text.js";
import { centrality } from "./graph.js";
import { isReadable, type Route, type SourceFile, type Survey } from "./types.js";

const SYMBOLS_PER_FILE = 12;
/** The shares of the budget at which these sections stop. Files take what is left. */
const FOLDERS_SHARE = 0.15;
const ROUTES_SHARE = 0.55;

/** A repository in at most about `tokens` tokens: its folders, its routes, then its most central files and symbols. */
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

  section(`Folders (${files.length} files):`, folderRows(files), FOLDERS_SHARE);
  section("Routes:", survey.routes.map(routeRow), ROUTES_SHARE);
  section("Files, most central first, with symbol:line:", byCentrality(files).map(fileRow), 1);
  return lines.join("\n");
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

function byCentrality(files: readonly SourceFile[]): SourceFile[] {
  const ranks = centrality(files.filter((file) => file.role !== "test"));
  const score = (file: SourceFile): number => (file.symbols.length ? (ranks.get(file.path) ?? 0) : 0);
  return files.toSorted((a, b) => score(b) - score(a));
}

function fileRow({ path, symbols }: SourceFile): string {
  const weight = { class: 0, function: 0, method: 1, type: 2, constant: 3 };
  const shown = symbols.toSorted((a, b) => weight[a.kind] - weight[b.kind]).slice(0, SYMBOLS_PER_FILE);
  return [path, ...shown.map(({ name, line }) => `${name}:${line}`)].join(" ");
}
