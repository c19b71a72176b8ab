import {
  counted,
  formatBudget,
  formatCount,
  formatDuration,
  formatTokens,
  formatUsd,
  formatUtc,
} from "../../../contracts/format.js";
import { type Budget, budgetFlags, CAPS } from "../../../contracts/usage.js";
import type { CostShare, Estimate, Forecast } from "../../result.js";
import { type Block, type Cell, numberColumns, type Outline, prose, type Section, table } from "../outline.js";
import { phaseLabel, savingsOf } from "./accounting.js";
import { shareTable, sumOfShares } from "./shares.js";

/** The JSON has them all. */
const NAMED_FOLDERS = 10;

/** Who reads an estimate: someone who gives a budget with flags, or someone at the live page's form. */
export type EstimateReader = "command-line" | "form";

function amountOf({ usd, tokens }: Pick<Forecast, "usd" | "tokens">): string {
  return usd === null ? `${formatTokens(tokens)} tokens` : formatUsd(usd);
}

function timeOf({ minutes }: Forecast): string {
  return formatDuration(minutes * 60_000);
}

/** What the run would cost with batches and without, where that is not what is expected anyway. */
function batchRows({ batching, expected }: Estimate): Cell[][] {
  if (!batching) return [];
  const rows = [
    ["With --batch", formatUsd(batching.batchUsd), "", ""],
    ["With --no-batch", formatUsd(batching.liveUsd), "", ""],
  ];
  return rows.filter(([, cost]) => cost !== formatUsd(expected.usd));
}

function summarySection(estimate: Estimate, reader: EstimateReader): Section {
  const { expected, likely, enough, spent } = estimate;
  const range = (show: (forecast: Forecast) => string): string => `${show(likely.low)} to ${show(likely.high)}`;
  const dollars = ({ usd }: Pick<Forecast, "usd">): string => formatUsd(usd);
  const tokens = (amount: Pick<Forecast, "tokens">): string => formatTokens(amount.tokens);
  const rows: Cell[][] = [
    [
      { text: "Expected", tone: "strong" },
      { text: dollars(expected), tone: "strong" },
      tokens(expected),
      timeOf(expected),
    ],
    ["Likely", expected.usd === null ? "unknown" : range(dollars), range(tokens), range(timeOf)],
    ...(reader === "command-line" ? batchRows(estimate) : []),
    ...(spent ? [["Spent so far", dollars(spent), tokens(spent), ""]] : []),
    ["Budget to finish", dollars(enough), tokens(enough), ""],
  ];
  return {
    title: spent ? "The rest of the run" : "The run",
    blocks: [table([{ title: "" }, ...numberColumns("Cost", "Tokens", "Time")], rows)],
  };
}

function phaseSection(estimate: Estimate): Section {
  const rows = estimate.phases.map(({ expected, reusedTasks, ...phase }) => [
    phaseLabel(phase),
    formatCount(Math.ceil(expected.tasks)),
    reusedTasks > 0 ? formatCount(reusedTasks) : "",
    formatTokens(expected.tokens),
    formatUsd(expected.usd),
    timeOf(expected),
  ]);
  const numbers = numberColumns("Tasks", estimate.spent ? "Done" : "Reused", "Tokens", "Cost", "Time");
  const blocks: Block[] = [table([{ title: "Phase", type: "code" }, ...numbers], rows)];
  const savings = savingsOf(estimate, "should save");
  if (savings.length > 0) blocks.push(prose(savings.join(" "), "good"));
  return { title: "By phase", blocks };
}

function shareSections(kind: "Folder" | "Role", shares: readonly CostShare[] = []): Section[] {
  if (shares.length === 0) return [];
  const rest = shares.length > NAMED_FOLDERS + 1 ? shares.slice(NAMED_FOLDERS) : [];
  const others = sumOfShares(`${formatCount(rest.length)} more`, rest);
  const shown = rest.length > 0 ? [...shares.slice(0, NAMED_FOLDERS), others] : shares;
  return [{ title: `Reading, by ${kind.toLowerCase()}`, blocks: [shareTable(kind, shown)] }];
}

function budgetWords(budget: Budget, reader: EstimateReader): string {
  return reader === "form" ? formatBudget(budget) : budgetFlags(budget).join(" ");
}

/** Whether the run's own caps let it finish, and the caps that would. */
function budgetVerdict({ budget, expected, likely, enough, spent }: Estimate, reader: EstimateReader): Block {
  const needed = { usd: enough.usd ?? 0, tokens: enough.tokens, minutes: Math.ceil(likely.high.minutes) };
  const expectedTotal = {
    usd: (spent?.usd ?? 0) + (expected.usd ?? 0),
    tokens: (spent?.tokens ?? 0) + expected.tokens,
    minutes: expected.minutes,
  };
  const tooLow = CAPS.filter((cap) => (budget[cap] ?? Infinity) < needed[cap]);
  const shown = formatBudget(budget);
  const least = budgetWords(enough.usd === null ? { tokens: enough.tokens } : { usd: enough.usd }, reader);
  const advice = expected.tasks === 0 ? "" : ` Give it at least ${least}.`;
  if (!shown) return prose(`The run has no budget, so nothing bounds it.${advice}`);
  if (tooLow.length === 0 || expected.tasks === 0)
    return prose(`Its budget of ${shown} should be enough, and cannot be passed.${advice}`);
  const verb = tooLow.some((cap) => (budget[cap] ?? Infinity) < expectedTotal[cap]) ? "would" : "may";
  const raised = budgetWords(Object.fromEntries(tooLow.map((cap) => [cap, needed[cap]])), reader);
  return prose(`The run ${verb} stop early, at its budget of ${shown}. To finish in one go, give ${raised}.`, "warn");
}

export function estimateOutline(estimate: Estimate, reader: EstimateReader = "command-line"): Outline {
  const { plan, project, date, model, files, expected, likely, assumptions, notices } = estimate;
  const assumed = prose(assumptions.map((text) => `• ${text}`).join("\n"));
  const headline = `Expect about ${amountOf(expected)} (likely ${amountOf(likely.low)} to ${amountOf(likely.high)}) and ${timeOf(expected)}.`;
  return {
    title: `Estimate for ${plan}${project ? `: ${project}` : ""}`,
    facts: [
      model,
      ...(files ? [counted(files, "file")] : []),
      counted(Math.ceil(expected.tasks), "task"),
      ...(date ? [formatUtc(date)] : []),
      "no model was called",
    ],
    sections: [
      summarySection(estimate, reader),
      phaseSection(estimate),
      ...shareSections("Folder", estimate.byFolder),
      ...shareSections("Role", estimate.byRole),
      ...(assumptions.length > 0 ? [{ title: "Assumed", blocks: [assumed] }] : []),
    ],
    verdict: [
      prose(headline, "strong"),
      budgetVerdict(estimate, reader),
      ...notices.map((notice) => prose(notice, "warn")),
    ],
  };
}
