import type { Command } from "commander";
import { example } from "../flags.js";
import { addOutputFlags, type OutputOptions, openOutput } from "../output.js";
import { addCommentFlags } from "../run-flags.js";

export function addReport(program: Command): void {
  const command = program
    .command("report")
    .description("print a past run's report, in any format, without calling a model")
    .argument("[id]", 'a session, or "last" for the newest run', "last");
  addOutputFlags(addCommentFlags(command)).action(async (id: string, options: OutputOptions) => {
    const [{ settingsFor }, { storedReport }, { readRun }, { commenterFor }] = await Promise.all([
      import("../settings.js"),
      import("../../analysis/sessions.js"),
      import("../../analysis/stored.js"),
      import("../comment.js"),
    ]);
    const comment = await commenterFor(command);
    const output = await openOutput(options);
    const { settings } = await settingsFor(command);
    const report = await storedReport(settings.sessionsDir, id);
    await output.report(report, settings.sessionsDir);
    await comment?.(report, (await readRun(settings.sessionsDir, id)).record.project);
  });
  example(command, "troupe report last --output report.html", "troupe report last --format sarif");
}
