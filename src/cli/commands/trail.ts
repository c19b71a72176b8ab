import { type Command, Option } from "commander";
import { jsonText } from "../../analysis/report/visible.js";
import { oneLine } from "../../contracts/text.js";
import type { AuditQuery } from "../../guard/project.js";
import { EXIT, note } from "../exit.js";
import { example, parseNumber } from "../flags.js";

type Filters = Omit<AuditQuery, "sessionId"> & { session?: string; json?: boolean; events?: boolean };

export function addTrail(program: Command): void {
  const trail = program.command("trail").description("check and read a project's audit trail");
  const subcommand = (name: string, description: string): Command =>
    trail.command(name).description(description).argument("[dir]", "the project", ".");
  const filtered = (command: Command): Command =>
    command
      .option("--session <name>", "only this session's")
      .option("--since-seq <n>", "only those after this one", parseNumber)
      .option("--tool <name>", "only this tool's")
      .addOption(new Option("--decision <decision>", "only these verdicts").choices(["allow", "deny"]));

  const verify = subcommand("verify", "check that no entry was changed, dropped, reordered or cut off")
    .option("--json", "print { ok, entries, detail }")
    .action(verifyTrail);
  const query = filtered(subcommand("query", "list permission verdicts and skill scripts, oldest first"))
    .option("--json", "print them as a list")
    .action(queryTrail);
  const events = new Option("--events", "print the whole chained log instead, as it is");
  const exported = filtered(subcommand("export", "print the same records as NDJSON"))
    .addOption(events.conflicts(["session", "sinceSeq", "tool", "decision"]))
    .action(exportTrail);
  example(trail, "troupe trail verify");
  example(verify, "TROUPE_AUDIT_KEY=… troupe trail verify ~/src/app");
  example(query, "troupe trail query --decision deny --tool bash");
  example(exported, "troupe trail export --session nightly > audit.ndjson");
}

/** Waits for a slow reader. */
function print(line: string): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write(`${line}\n`, resolve));
}

async function verifyTrail(dir: string, { json }: Filters): Promise<void> {
  const { chainOf } = await import("../../guard/stored-trail.js");
  const chain = await chainOf(dir);
  const result = await chain.verify();
  await print(json ? JSON.stringify(result) : `${result.ok ? "ok" : "BROKEN"}: ${oneLine(result.detail)}`);
  if (!result.ok) process.exitCode = EXIT.incomplete;
}

async function queryTrail(dir: string, { json, session, ...filters }: Filters): Promise<void> {
  const { recordsOf } = await import("../../guard/stored-trail.js");
  const records = [];
  for await (const record of recordsOf(dir, { ...filters, sessionId: session })) records.push(record);
  if (json) return void (await print(jsonText(records).trimEnd()));
  if (records.length === 0) return note("No record matches.");
  for (const record of records) {
    const [what, details, why] =
      record.type === "audit" ? [record.action, record.details] : [record.decision, record.args, record.reason];
    const columns = [record.seq, record.time, record.sessionId || "-", what, record.toolName];
    const shown = [...columns, oneLine(JSON.stringify(details) ?? "", 100), why ?? ""];
    await print(
      shown
        .map((column) => oneLine(String(column)))
        .join("  ")
        .trimEnd(),
    );
  }
}

async function exportTrail(dir: string, { events, session, ...filters }: Filters): Promise<void> {
  const { chainOf, recordsOf } = await import("../../guard/stored-trail.js");
  if (events) for (const line of await (await chainOf(dir)).lines()) await print(line);
  else
    for await (const record of recordsOf(dir, { ...filters, sessionId: session })) await print(JSON.stringify(record));
}
