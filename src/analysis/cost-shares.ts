// Says which folders and roles the money goes to, in an estimate and in a run.
import { groupBy, valueAt } from "../contracts/data.js";
import { totalTokens } from "../contracts/usage.js";
import type { SourceFile } from "../source/types.js";
import type { Task } from "../swarm/board.js";
import type { TaskCost } from "../swarm/projection.js";
import type { CostShare, Estimate } from "./result.js";

/** A folder that takes more than this share is shown as its subfolders. */
const LARGEST_SHARE = 0.4;

type CostShares = Required<Pick<Estimate, "byFolder" | "byRole">>;

interface FileCost {
  file: SourceFile;
  usd: number;
  tokens: number;
}

/** A task's cost is shared among its files by their size. Both lists begin with the dearest. */
export function costShares(tasks: readonly TaskCost[], files: readonly SourceFile[], priced: boolean): CostShares {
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

/** What a run's tasks cost. One that works on a finding or a route counts for the file that it is in. */
export function spentShares(tasks: readonly Task[], files: readonly SourceFile[]): CostShares {
  const paid = tasks.flatMap(({ item, ending }) =>
    ending && totalTokens(ending.usage) > 0 ? { item, usage: ending.usage } : [],
  );
  const costs = paid.map(({ item, usage }) => {
    const file = valueAt(item.brief, ["file"]);
    const named = typeof file === "string" ? [file] : [];
    const own = item.files?.length ? item.files : named;
    return { files: own, usd: usage.costUsd ?? 0, tokens: totalTokens(usage) };
  });
  const priced = paid.every(({ usage }) => usage.costUsd !== null);
  return costShares(costs, files, priced);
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
