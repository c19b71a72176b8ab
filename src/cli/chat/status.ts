import { homedir } from "node:os";
import { sep } from "node:path";
import { cacheShare, formatCount, formatPercent, formatTokens, formatUsd } from "../../contracts/format.js";
import { packageVersion } from "../../contracts/package.js";
import { oneLine } from "../../contracts/text.js";
import { promptTokens } from "../../contracts/usage.js";
import type { Chat } from "../../runtime/chat/chat.js";
import { type Drawing, paragraph, stacked } from "./layout.js";
import { accent, bold, dim } from "./theme.js";

export function banner({ model, scope, instructionFiles }: Chat): Drawing {
  const { service, settings } = scope.shared.defaultLane;
  const { workdir } = scope.workspace;
  const folder = (workdir + sep).startsWith(homedir() + sep) ? `~${workdir.slice(homedir().length)}` : workdir;
  const facts = [oneLine(model.name), service.name, `${settings.reasoningEffort} effort`];
  if (service.facts.discovered && service.facts.credential) facts.push(`credential from ${service.facts.credential}`);
  if (settings.strict || settings.sandbox) facts.push(settings.strict ? "strict" : "sandbox");
  return stacked(
    () => [`${bold(accent("Troupe"))} ${dim(packageVersion())}`],
    paragraph(facts.join(" · ")),
    paragraph(
      [folder, ...(scope.session ? [`session ${scope.session.name}`] : []), ...instructionFiles].join(" · "),
      dim,
    ),
    paragraph("/ for commands · @ attaches a file · ! runs a command · Ctrl+D quits", dim),
  );
}

export function footer(chat: Chat): string {
  const { usage } = chat.spent;
  const { contextWindow } = chat.model;
  const cap = chat.scope.account.budget.usd;
  const cost = usage.costUsd === null || !chat.model.price ? "cost unknown" : formatUsd(usage.costUsd);
  const share = contextWindow ? ` (${Math.round((chat.contextTokens / contextWindow) * 100)}%)` : "";
  return [
    `${formatTokens(promptTokens(usage))} in`,
    `${formatTokens(usage.outputTokens)} out`,
    `${formatPercent(cacheShare(usage))} cached`,
    cap === undefined ? cost : `${cost} of ${formatUsd(cap)}`,
    `context ${formatTokens(chat.contextTokens)}${share}`,
  ].join(" · ");
}

/** What `/cost` shows. */
export function costRows(chat: Chat): [name: string, value: string][] {
  const { usage, cacheSavedUsd, usd } = chat.spent;
  const cost = chat.model.price ? usage.costUsd : null;
  const cap = chat.scope.account.budget.usd;
  const tokens = (count: number): string => `${formatCount(count)} tokens`;
  const rows: [string, string][] = [
    ["Input, not cached", tokens(usage.inputTokens)],
    ["Written to cache", tokens(usage.cacheWriteTokens)],
    ["Read from cache", tokens(usage.cacheReadTokens)],
    ["Output", tokens(usage.outputTokens)],
    ["Cost", formatUsd(cost)],
    ["Saved by the cache", formatUsd(cost === null ? null : cacheSavedUsd)],
  ];
  return cap === undefined ? rows : [...rows, ["Left of the budget", formatUsd(cap - usd)]];
}
