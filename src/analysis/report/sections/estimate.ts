import {
  counted,
  formatBudget,
  formatCount,
  formatDuration,
  formatTokens,
  formatUsd,
  formatUtc,
} from "../../../contracts/format.js";
import type { CostShare, Estimate, Forecast } from "../../result.js";
import { type Block, type Cell, numberColumns, type Outline, prose, type Section, table } from "../outline.js";
import { phaseLabel, savingsOf } from "./accounting.js";
import { shareTable, sumOfShares } from "./shares.js";

/** The JSON has them all. */
const NAMED_FOLDERS = 10;

function amountOf({ usd, tokens }: Pick<Forecast, "usd" | "tokens">): string {
  return usd === null ? `${formatTokens(tokens)} tokens` : formatUsd(usd);
}

function timeOf({ minutes }: Forecast): string {
  return formatDuration(minutes * 60_000);
}

function summarySection(estimate: Estimate): Section {
  const { expected, likely, enough, spent, batching } = estimate;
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
    ...(batching ? [["With --batch", formatUsd(batching.batchUsd), "", ""]] : []),
    ...(batching ? [["With --no-batch", formatUsd(batching.liveUsd), "", ""]] : []),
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

/** Whether the run's own caps let it finish, and the flags that would. */
function budgetVerdict({ budget, expected, likely, enough, spent }: Estimate): Block {
  const caps = [
    { flag: "--budget", cap: budget.usd, expected: (spent?.usd ?? 0) + (expected.usd ?? 0), enough: enough.usd ?? 0 },
    {
      flag: "--budget-tokens",
      cap: budget.tokens,
      expected: (spent?.tokens ?? 0) + expected.tokens,
      enough: enough.tokens,
    },
    {
      flag: "--budget-minutes",
      cap: budget.minutes,
      expected: expected.minutes,
      enough: Math.ceil(likely.high.minutes),
    },
  ];
  const short = caps.filter(({ cap = Infinity, enough }) => cap < enough);
  const shown = formatBudget(budget);
  const needed = enough.usd === null ? `--budget-tokens ${enough.tokens}` : `--budget ${enough.usd}`;
  const advice = expected.tasks === 0 ? "" : ` Give it at least ${needed}.`;
  if (!shown) return prose(`The run has no budget, so nothing bounds it.${advice}`);
  if (short.length === 0 || expected.tasks === 0)
    return prose(`Its budget of ${shown} should be enough, and cannot be passed.${advice}`);
  const verb = short.some(({ cap = Infinity, expected }) => cap < expected) ? "would" : "may";
  const flags = short.map(({ flag, enough }) => `${flag} ${enough}`).join(" ");
  return prose(`The run ${verb} stop early, at its budget of ${shown}. To finish in one go, give ${flags}.`, "warn");
}

export function estimateOutline(estimate: Estimate): Outline {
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
      summarySection(estimate),
      phaseSection(estimate),
      ...shareSections("Folder", estimate.byFolder),
      ...shareSections("Role", estimate.byRole),
      ...(assumptions.length > 0 ? [{ title: "Assumed", blocks: [assumed] }] : []),
    ],
    verdict: [prose(headline, "strong"), budgetVerdict(estimate), ...notices.map((notice) => prose(notice, "warn"))],
  };
}
