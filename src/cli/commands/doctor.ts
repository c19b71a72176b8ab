import { join } from "node:path";
import type { Command } from "commander";
import { jsonText } from "../../analysis/report/visible.js";
import { troupeHome } from "../../config/home.js";
import type { Settings } from "../../config/settings.js";
import { messageOf } from "../../contracts/errors.js";
import { oneLine } from "../../contracts/text.js";
import type { DoctorCheck } from "../../runtime/doctor/check.js";
import { replaceFile } from "../../store/atomic-file.js";
import { EXIT, interruption, note } from "../exit.js";
import { example } from "../flags.js";

export function addDoctor(program: Command): void {
  const doctor = program
    .command("doctor")
    .description("check the set-up, and say how to mend it")
    .option("--live", "also make a few small model calls, and write a file for a bug report")
    .option("--output <file>", "where to write that file, if not doctor.json in Troupe's home")
    .option("--json", "print { ok, checks: [{ name, state, detail }] }")
    .action(runDoctor);
  example(doctor, "troupe doctor", "troupe doctor --provider ollama --model qwen3 --live");
}

async function runDoctor(_options: object, command: Command): Promise<void> {
  const [{ settingsFor }, { diagnose }] = await Promise.all([
    import("../settings.js"),
    import("../../runtime/doctor/doctor.js"),
  ]);
  const { live, json, output } = command.optsWithGlobals<{ live?: boolean; json?: boolean; output?: string }>();
  const { settings } = await settingsFor(command);
  const checks: DoctorCheck[] = [];
  for await (const check of diagnose(settings, { live, signal: interruption() })) {
    checks.push(check);
    const detail = check.service === undefined ? check.detail : `[${check.service}] ${check.detail}`;
    if (!json) process.stdout.write(`${check.state.padEnd(5)} ${check.name.padEnd(11)} ${oneLine(detail)}\n`);
  }
  const ok = checks.every(({ state }) => state !== "fail");
  if (json) process.stdout.write(jsonText({ ok, checks }));
  if (!ok) process.exitCode = EXIT.incomplete;
  if (live || output !== undefined) await writeReport(output ?? join(troupeHome(), "doctor.json"), settings, checks);
}

/** The checks have been printed, so a file that cannot be written changes no exit code. */
async function writeReport(file: string, settings: Settings, checks: readonly DoctorCheck[]): Promise<void> {
  const { doctorReport } = await import("../../runtime/doctor/report-file.js");
  await replaceFile(file, jsonText(doctorReport(settings, checks))).then(
    () => note(`Wrote ${file}, with no credential in it, for a bug report.`),
    (error: unknown) => note(`Cannot write ${file}: ${messageOf(error)}`),
  );
}
