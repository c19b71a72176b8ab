import { type Budget, promptTokens, totalTokens, type Usage } from "./usage.js";

/** Cents, or enough places to show that a small amount is not nothing. An unknown price is never a zero. */
export function formatUsd(usd: number | null | undefined): string {
  if (usd === null || usd === undefined) return "unknown";
  const size = Math.abs(usd);
  if (size > 0 && size < 0.0001) return usd < 0 ? "$0.00" : "<$0.0001";
  const places = size > 0 && size < 0.1 ? 4 : 2;
  const digits = size.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: places });
  return `${usd < 0 ? "-" : ""}$${digits}`;
}

/** `950`, `12.3k`, `4.5M`. */
export function formatTokens(tokens: number): string {
  return tokens.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 }).replace("K", "k");
}

/** `512 B`, `48 kB`, `5.1 MB`, `2.0 GB`. */
export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  if (bytes < 999_500) return `${Math.round(bytes / 1000)} kB`;
  return bytes < 999_950_000 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** `0.4s`, `12s`, `3m 05s`, `1h 02m`. */
export function formatDuration(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const two = (value: number): string => String(Math.floor(value) % 60).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds)}s`;
  return `${Math.floor(seconds / 3600)}h ${two(seconds / 60)}m`;
}

/** `2,048`. */
export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

/** A share from 0 to 1, rounded down so that only the whole is `100%`. */
export function formatPercent(share: number): string {
  return `${Math.floor(share * 100)}%`;
}

/** `2026-01-31 14:03 UTC`, from an ISO time. */
export function formatUtc(iso: string): string {
  return iso.replace(/T(\d\d:\d\d).*/, " $1 UTC");
}

/** `1 file`, `2,048 files`. */
export function counted(count: number, noun: string, plural: string = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** The part of all input that was read from the service's cache, from 0 to 1. */
export function cacheShare(usage: Usage): number {
  return usage.cacheReadTokens / (promptTokens(usage) || 1);
}

/** `120k in (85% cached), 3.2k out, $0.42`. */
export function formatUsage(usage: Usage): string {
  const cached = usage.cacheReadTokens > 0 ? ` (${formatPercent(cacheShare(usage))} cached)` : "";
  const cost = usage.costUsd === null ? "cost unknown" : formatUsd(usage.costUsd);
  return `${formatTokens(promptTokens(usage))} in${cached}, ${formatTokens(usage.outputTokens)} out, ${cost}`;
}

/** `$5.00, 30 minutes`. Empty if it has no cap. */
export function formatBudget({ usd, tokens, minutes }: Budget): string {
  const caps = [
    usd !== undefined && formatUsd(usd),
    tokens !== undefined && `${formatTokens(tokens)} tokens`,
    minutes !== undefined && counted(minutes, "minute"),
  ];
  return caps.filter(Boolean).join(", ");
}

/** In dollars, or in tokens where the price is unknown or the budget counts only those. */
export function formatSpend(usage: Usage, budget: Budget): string {
  const countsTokens = budget.tokens !== undefined && budget.usd === undefined;
  if (usage.costUsd === null || countsTokens) return `${formatTokens(totalTokens(usage))} tokens`;
  return formatUsd(usage.costUsd);
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** A spinner's picture at this time, if it moves on every `frameMs`. */
export function spinnerAt(ms: number, frameMs: number): string {
  return SPINNER.charAt(Math.floor(ms / frameMs) % SPINNER.length);
}
