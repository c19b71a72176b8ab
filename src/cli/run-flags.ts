import { type Command, InvalidArgumentError, Option } from "commander";
import type { RunRequestInput } from "../analysis/request.js";
import { READ_CHOICES, type ReadChoice } from "../contracts/role.js";
import { SEVERITIES, type Severity } from "../contracts/severity.js";
import type { Budget } from "../contracts/usage.js";
import { collect, parseNumber } from "./flags.js";
import { addOutputFlags, type OutputOptions } from "./output.js";

export interface BudgetFlags {
  budget?: number;
  budgetTokens?: number;
  budgetMinutes?: number;
}

export type ServerBudgetFlags = Omit<BudgetFlags, "budgetMinutes">;

export interface CheckFlags {
  check?: string;
  checkFailsFirst?: boolean;
  checkTimeout?: number;
}

export interface RunFlags extends BudgetFlags, CheckFlags, OutputOptions {
  fix?: boolean;
  cluster?: string;
  allow?: string[];
  audit?: boolean;
  batch?: boolean;
  estimate?: boolean;
  fresh?: boolean;
  session?: string;
  include?: string[];
  exclude?: string[];
  read?: ReadChoice[];
  baseline?: string;
  input?: Record<string, string>;
  context?: string[];
  failOn?: Severity;
  phase?: Record<string, string>;
  var?: Record<string, string>;
}

function amount(text: string): number {
  const value = parseNumber(text);
  if (value < 0) throw new InvalidArgumentError("It cannot be negative.");
  return value;
}

export function variable(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ""] = /^([\w-]+)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  return { ...earlier, [name]: value };
}

function roles(list: string, earlier: ReadChoice[] = []): ReadChoice[] {
  const given = list.split(",").map((word) => {
    const role = READ_CHOICES.find((choice) => choice === word.trim());
    if (!role) throw new InvalidArgumentError(`"${word}" is no role. Choose from ${READ_CHOICES.join(", ")}.`);
    return role;
  });
  return [...earlier, ...given];
}

export function addBudgetFlags(command: Command, usd: string): Command {
  return command
    .option("--budget <usd>", usd, amount)
    .option("--budget-tokens <n>", "a hard cap on tokens", amount)
    .option("--budget-minutes <n>", "a hard cap on time", amount);
}

/** For a server, whose caps hold for all its runs together. It takes no cap on time. */
export function addServerBudgetFlags(command: Command, usd: string): Command {
  return command.option("--budget <usd>", usd, amount).option("--budget-tokens <n>", "the same, in tokens", amount);
}

export function addClusterFlag(command: Command): Command {
  return command.option("--cluster <url>", "send the model requests through this Redis, to the workers there");
}

export function addBatchFlags(command: Command): Command {
  return command
    .option("--batch", "send fan-outs as batches: half the price, within a day for each turn")
    .option("--no-batch", "send every request at once, whatever the plan and the settings say");
}

/** What every command that starts a run takes. */
export function addRunFlags(command: Command): Command {
  addBudgetFlags(command, "a hard cap in dollars (default: the plan's, else 5)")
    .option("--estimate", "price the run, and call no model")
    .option("--fresh", "reuse nothing from earlier runs")
    .option("--session <name>", "the name of the run's session")
    .option("--phase <phase=service>", "run this phase on a service from the settings; may be repeated", variable)
    .option("--include <glob>", "read only these files; may be repeated", collect)
    .option("--exclude <glob>", "skip these files; may be repeated", collect)
    .option("--read <roles>", "also read these: test, docs, data, asset, vendored, generated or all", roles)
    .option("--context <file>", "a threat model for the built-in plans; may be repeated", collect)
    .option("--baseline <file>", "leave out the findings of this earlier JSON or SARIF report, and say which are fixed")
    .addOption(new Option("--fail-on <severity>", "exit with 1 for a finding at least this grave").choices(SEVERITIES));
  return addOutputFlags(addClusterFlag(addBatchFlags(command)));
}

export function addCommentFlags(command: Command): Command {
  return command
    .option("--comment", "post the report as a review on a GitHub pull request, by the GITHUB_* variables")
    .option("--pull <number>", "the pull request for --comment, if not the workflow's own", amount);
}

export function addCheckFlags(command: Command, { required }: { required: boolean }): Command {
  const purpose = "a command that each patch must pass, in the sandbox; it may hold {{ item.path }}";
  return command
    .addOption(new Option("--check <command>", purpose).makeOptionMandatory(required))
    .option("--check-fails-first", "the check is meant to fail until a patch is made")
    .option("--check-timeout <seconds>", "how long the check may run (default: 300)", amount);
}

export function checkOf({
  check,
  checkFailsFirst,
  checkTimeout,
}: CheckFlags): Pick<RunRequestInput, "check" | "checkFailsFirst" | "checkTimeoutSec"> {
  return { check, checkFailsFirst, checkTimeoutSec: checkTimeout };
}

export function addAuditFlags(command: Command): Command {
  return command
    .option("--audit", "run the analysis first, as preparation")
    .option("--no-audit", "run no preparation, whatever the settings say");
}

export function addAllowFlag(command: Command): Command {
  const names = (list: string, earlier: string[] = []): string[] => [...earlier, ...list.trim().split(/\s*,\s*/)];
  const what = "let autopilot use bash, write_file, edit_file, web_fetch or mcp; may be repeated";
  return command.option("--allow <tool>", what, names);
}

export function addVariableFlag(command: Command): Command {
  return command.option("--var <name=value>", "the value of {{ name }}; may be repeated", variable);
}

export function budgetOf({ budget, budgetTokens, budgetMinutes }: BudgetFlags): Budget {
  return { usd: budget, tokens: budgetTokens, minutes: budgetMinutes };
}

export function serverBudgetOf({ budget, budgetTokens }: ServerBudgetFlags): Pick<Budget, "usd" | "tokens"> {
  return { usd: budget, tokens: budgetTokens };
}
