import {
  cacheShare,
  counted,
  formatBudget,
  formatCount,
  formatPercent,
  formatSpend,
  formatTokens,
  formatUsd,
} from "../../../contracts/format.js";
import { type Budget, promptTokens, totalTokens, type Usage } from "../../../contracts/usage.js";
import { wasRead } from "../../read-state.js";
import type { FileReport, Finding } from "../../result.js";
import { findingCounts } from "../finding-counts.js";
import { countsByState, filesRead } from "../sections/accounting.js";
import type { Html } from "./html.js";
import { meter, tile } from "./parts.js";

export function findingsTile(findings: readonly Finding[], complete: boolean): Html {
  const { open, bySeverity } = findingCounts(findings);
  const counts = Object.entries(bySeverity).filter(([, count]) => count > 0);
  const detail = counts.map(([severity, count]) => `${formatCount(count)} ${severity}`).join(", ");
  return tile("Findings", formatCount(open), detail || (complete ? "none" : "none so far"), meter(counts, open));
}

/** `total` is given while a run goes on, when `files` has only those that it is to read. */
export function readTile(files: readonly FileReport[], total: number = files.length): Html {
  const read = formatCount(filesRead(files));
  const counts = countsByState(files);
  const unread = counts.filter(([state]) => !wasRead({ state }));
  const details = [`of ${counted(total, "file")}`, ...unread.map(([state, count]) => `${formatCount(count)} ${state}`)];
  return tile("Read", read, details.join(", "), meter(counts, total));
}

export function spendTile(usage: Usage, budget: Budget): Html {
  const tokens = totalTokens(usage);
  const used = Math.max(budget.usd ? (usage.costUsd ?? 0) / budget.usd : 0, budget.tokens ? tokens / budget.tokens : 0);
  const cap = formatBudget(budget);
  return tile("Spend", formatSpend(usage, budget), cap ? `of ${cap}` : "no budget", meter([["running", used]], 1));
}

export function cacheTile(usage: Usage, savedUsd: number | null): Html {
  const share = cacheShare(usage);
  const saved = savedUsd && savedUsd > 0 ? `, saving ${formatUsd(savedUsd)}` : "";
  const detail = `of ${formatTokens(promptTokens(usage))} tokens in${saved}`;
  return tile("From cache", formatPercent(share), detail, meter([["reused", share]], 1));
}
