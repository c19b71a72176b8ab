// Says which folders and roles an estimate's reading is spent on.
import { groupBy } from "../contracts/data.js";
import type { SourceFile } from "../source/types.js";
import type { TaskCost } from "../swarm/projection.js";
import type { CostShare, Estimate } from "./result.js";

/** A folder that takes more than this share is shown as its subfolders. */
const LARGEST_SHARE = 0.4;

interface FileCost {
  file: SourceFile;
  usd: number;
  tokens: number;
}

/** A task's cost is shared among its files by their size. Both lists begin with the dearest. */
export function costShares(
  tasks: readonly TaskCost[],
  files: readonly SourceFile[],
  priced: boolean,
): Required<Pick<Estimate, "byFolder" | "byRole">> {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const costs = tasks.flatMap(({ files: paths, usd, tokens }) => {
    const own = paths.flatMap((path) => byPath.get(path) ?? []);
    const bytes = own.reduce((sum, file) => sum + file.bytes + 1, 0);
    const shareOf = (file: SourceFile): number => (file.bytes + 1) / bytes;
    return own.map((file) => ({ file, usd: usd * shareOf(file), tokens: tokens * shareOf(file) }));
  });
  const sharesOf = (groups: Iterable<[string, FileCost[]]>): CostShare[] =>
    [...groups]
      .map(([name, group]) => ({
        name,
        files: new Set(group.map(({ file }) => file)).size,
        tokens: Math.round(total(group, "tokens")),
        usd: priced ? total(group, "usd") : null,
      }))
      .sort((a, b) => (b.usd ?? b.tokens) - (a.usd ?? a.tokens));
  return {
    byFolder: sharesOf(foldersUnder("", costs, total(costs, "tokens") * LARGEST_SHARE)),
    byRole: sharesOf(groupBy(costs, ({ file }) => file.role)),
  };
}

function total(costs: readonly FileCost[], measure: "usd" | "tokens"): number {
  return costs.reduce((sum, cost) => sum + cost[measure], 0);
}

/** A folder's own files are named `FOLDER/*`. */
function foldersUnder(folder: string, costs: readonly FileCost[], mostTokens: number): [string, FileCost[]][] {
  const ownFiles = `${folder}*`;
  const groups = groupBy(
    costs,
    ({ file: { path } }) => path.slice(0, path.indexOf("/", folder.length) + 1) || ownFiles,
  );
  return [...groups].flatMap(([name, group]): [string, FileCost[]][] =>
    name !== ownFiles && total(group, "tokens") > mostTokens ? foldersUnder(name, group, mostTokens) : [[name, group]],
  );
}
