import { type Command, Option } from "commander";
import type { SweepProgress } from "../../bench/sweep.js";
import { printable } from "../../contracts/text.js";
import { EXIT, interruption, note } from "../exit.js";
import { example, parseNumber } from "../flags.js";
import { addOutputFlags, type OutputOptions, openOutput } from "../output.js";
import { addBudgetFlags, type BudgetFlags, budgetOf } from "../run-flags.js";

interface BenchFlags extends BudgetFlags, OutputOptions {
  concurrency: number[];
  workload: string[];
  turns: number;
  replyTokens: number;
  prefixTokens?: number;
  html?: string;
}

function listOption<T>(flags: string, description: string, usual: string, parse: (item: string) => T): Option {
  const parseList = (list: string): T[] => list.split(",").map((item) => parse(item.trim()));
  return new Option(flags, description).argParser(parseList).default(parseList(usual), usual);
}

export function addBench(program: Command): void {
  const command = program
    .command("bench")
    .description("find how many agents a service can take, and at what cost; simulated without --provider")
    .addOption(listOption("--concurrency <list>", "the numbers of agents to try", "1,4,16,64", parseNumber))
    .addOption(listOption("--workload <list>", "what the agents do", "chat,loop,fork", String))
    .option("--turns <n>", "each agent's turns in one step", parseNumber, 3)
    .option("--reply-tokens <n>", "the cap on one reply", parseNumber, 64)
    .option("--prefix-tokens <n>", "the size of what forks share (default: enough to be cached)", parseNumber);
  addBudgetFlags(command, "a hard cap in dollars (default with --provider: 5)");
  addOutputFlags(command)
    .option("--html <file>", "also write the page with plots to this file")
    .action(runBenchCommand);
  example(
    command,
    "troupe bench --html bench.html",
    "troupe bench --provider vllm --concurrency 8,16,32,64,128",
    "troupe bench --provider anthropic-api-key --workload fork --budget 2 --json",
  );
}

async function runBenchCommand(flags: BenchFlags, command: Command): Promise<void> {
  const [{ settingsFor }, { runBench }, { rendererOf }, { narrator }] = await Promise.all([
    import("../settings.js"),
    import("../../bench/sweep.js"),
    import("../../bench/render.js"),
    import("../../bench/narrator.js"),
  ]);
  const { provider, model, baseUrl, maxConcurrent } = command.optsWithGlobals<Record<string, unknown>>();
  const simulated = provider === undefined;
  if (simulated && (model ?? baseUrl)) note("troupe: --model and --base-url have no effect here without --provider.");
  if (maxConcurrent !== undefined) note("troupe: --max-concurrent has no effect here. Give --concurrency.");

  const outputs = [await openOutput(flags)];
  if (flags.html) outputs.push(await openOutput({ format: "html", output: flags.html }, "--html"));
  const targets = outputs.map((output) => ({ output, render: rendererOf(output.format) }));
  const { settings } = await settingsFor(command);
  const { concurrency, workload, turns, replyTokens, prefixTokens } = flags;
  const budget = budgetOf(flags);
  const textOf = narrator();
  const onProgress = (progress: SweepProgress): void => {
    const text = textOf(progress);
    if (text) process.stderr.write(printable(text));
  };
  const report = await runBench(
    settings,
    { concurrency, workload, turns, replyTokens, prefixTokens, budget },
    { simulated, signal: interruption(), onProgress },
  );
  note("");
  for (const { output, render } of targets) await output.print((screen) => render(report, screen));
  if (!report.complete) process.exitCode = EXIT.incomplete;
}
