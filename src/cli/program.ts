// A file in `commands/` only declares its commands. It imports what does the work when one runs, so that help is quick.

import { Command } from "commander";
import { packageVersion } from "../contracts/package.js";
import { addAgentAliases } from "./commands/agent.js";
import { addAnalyze } from "./commands/analyze.js";
import { addApply } from "./commands/apply.js";
import { addAudit } from "./commands/audit.js";
import { addAutopilot } from "./commands/autopilot.js";
import { addBench } from "./commands/bench.js";
import { addChat } from "./commands/chat.js";
import { addCompare } from "./commands/compare.js";
import { addConfig } from "./commands/config.js";
import { addDoctor } from "./commands/doctor.js";
import { addFindings } from "./commands/findings.js";
import { addFix } from "./commands/fix.js";
import { addMcp } from "./commands/mcp.js";
import { addMigrate } from "./commands/migrate.js";
import { addQuery } from "./commands/query.js";
import { addReport } from "./commands/report.js";
import { addResume } from "./commands/resume.js";
import { addReview } from "./commands/review.js";
import { addServe } from "./commands/serve.js";
import { addSession } from "./commands/session.js";
import { addSkill } from "./commands/skill.js";
import { addSwarm } from "./commands/swarm.js";
import { addTrail } from "./commands/trail.js";
import { addTriage } from "./commands/triage.js";
import { addWorker } from "./commands/worker.js";
import { addSettingFlags, example } from "./flags.js";
import { ProgramHelp } from "./help.js";

const SETTINGS_HINT = '\nSettings such as --provider and --model work on every command: "troupe --help" lists them.';

export async function runProgram(argv: string[]): Promise<void> {
  await buildProgram(argv).parseAsync(argv, { from: "user" });
}

export function buildProgram(argv: readonly string[] = []): Command {
  const program = new Command("troupe")
    .description("Runs many LLM agents over a codebase: priced first, under budget, with every file accounted for.")
    .version(packageVersion(), "--version", "print the version")
    .exitOverride()
    .showHelpAfterError("Add --help to see how it is used.");
  addSettingFlags(program);

  // The help lists the groups, and the commands of each, in this order.
  program.commandsGroup("Find flaws:");
  addAnalyze(program);
  addAudit(program);
  addReview(program);
  addTriage(program);
  addAutopilot(program);

  program.commandsGroup("Work with a run and its findings:");
  addResume(program);
  addReport(program);
  addFindings(program);
  addCompare(program);
  addSession(program);

  program.commandsGroup("Change code:");
  addFix(program);
  addMigrate(program);
  addApply(program);

  program.commandsGroup("Ask your own questions:");
  addChat(program);
  addQuery(program);
  addSwarm(program);

  program.commandsGroup("Set up:");
  addDoctor(program);
  addConfig(program);
  addSkill(program);

  program.commandsGroup("Serve and measure:");
  addServe(program);
  addMcp(program);
  addWorker(program);
  addBench(program);

  program.commandsGroup("More:");
  addTrail(program);
  addAgentAliases(program, argv, runProgram);
  program.helpCommand(true);
  program.createHelp = () => new ProgramHelp();

  example(program, "troupe analyze . --static", "troupe audit . --estimate", "troupe audit . --budget 20");
  return program.addHelpText("afterAll", ({ command }) => (command === program ? "" : SETTINGS_HINT));
}
