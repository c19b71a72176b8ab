// Which folders and roles the money goes to, in an estimate and in a run.
import { formatCount, formatTokens, formatUsd } from "../../../contracts/format.js";
import { chargedUsage, totalTokens } from "../../../contracts/usage.js";
import type { CostShare, RunReport } from "../../result.js";
import { numberColumns, type Section, type Table, table } from "../outline.js";

export function sumOfShares(name: string, shares: readonly CostShare[]): CostShare {
  const sum = (measure: "files" | "tokens" | "usd"): number =>
    shares.reduce((all, share) => all + (share[measure] ?? 0), 0);
  return { name, files: sum("files"), tokens: sum("tokens"), usd: shares[0]?.usd === null ? null : sum("usd") };
}

export function shareTable(kind: "Folder" | "Role", shares: readonly CostShare[]): Table {
  const rows = shares.map(({ name, files, tokens, usd }) => [
    name,
    files > 0 ? formatCount(files) : "",
    formatTokens(tokens),
    formatUsd(usd),
  ]);
  return table([{ title: kind, type: "code" }, ...numberColumns("Files", "Tokens", "Cost")], rows);
}

/** Each table adds up to the run's cost: its last row has what belongs to no file, such as a summary. */
export function spentShareSections(report: RunReport): Section[] {
  const { byFolder = [], byRole = [] } = report;
  if (byFolder.length === 0) return [];
  const charged = chargedUsage(report);
  const onFiles = sumOfShares("", byFolder);
  const rest: CostShare = {
    name: "(no one file)",
    files: 0,
    tokens: totalTokens(charged) - onFiles.tokens,
    usd: charged.costUsd === null ? null : charged.costUsd - (onFiles.usd ?? 0),
  };
  // Each share's tokens are rounded.
  const last = rest.tokens > byFolder.length ? [rest] : [];
  const note = "a task's cost is shared among its files by their size";
  return [
    { title: "Cost by folder", note, blocks: [shareTable("Folder", [...byFolder, ...last])] },
    { title: "Cost by role", blocks: [shareTable("Role", [...byRole, ...last])] },
  ];
}
