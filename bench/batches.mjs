// `node bench/batches.mjs DIR [FLAG…]`: audits DIR against the simulator, live and with --batch, and again with the
// process killed before, during and after each submission.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { startSimulator } from "../dist/testing.js";
import { target } from "./race/track.mjs";

const [dir, ...runFlags] = process.argv.slice(2);
if (!dir) throw new Error("Name a folder to audit.");
const PROSE = "A sentence of a briefing. ".repeat(100);

/** Each finder reports the first line of its shard, and each verifier calls one tool before it confirms. */
function respond({ prompt, turn }) {
  if (prompt.includes("<finding>"))
    return turn === 1
      ? { toolCalls: [{ name: "ls", args: {} }] }
      : { json: { verdict: "confirmed", reason: "Nothing stops it." } };
  if (!prompt.includes("<files>")) return PROSE;
  const [, file, line, evidence] = /^=== (\S+) ===\n(?:\d+\t.*\n)*?(\d+)\t\s*(\S.{7,200})/m.exec(prompt) ?? [];
  const finding = { title: "A flaw", severity: "high", description: PROSE, file, line: Number(line), evidence };
  return { json: { findings: file ? [finding] : [] } };
}

/** Runs an audit to its end, with a resume after each kill. `moment` is `before`, `during`, `after` or nothing. */
async function audit(format, flags, moment) {
  const home = mkdtempSync(join(tmpdir(), "troupe-bench-"));
  let child;
  let kills = 0;
  const kill = async () => {
    const closed = once(child, "close");
    if (child.kill("SIGKILL")) await closed;
  };
  const onSubmit = async (count) => {
    // A submission that was lost comes again, and has to get through then.
    const isLost = moment === "before" && count % 2 === 0;
    if (!isLost && moment !== "during") return undefined;
    await kill();
    return isLost ? "lost" : "unanswered";
  };
  const wait = async ({ id }) => {
    if (moment !== "after") return;
    let said = "";
    while (!said.includes(id)) said += (await once(child.stderr, "data"))[0];
    await kill();
  };
  const simulator = await startSimulator({ format, respond, record: false, batches: { onSubmit, wait } });
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const service = ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
  const cli = resolve(import.meta.dirname, "../dist/cli.js");
  try {
    for (let args = ["audit", resolve(dir), "--budget", "1000", ...runFlags, ...flags]; ; args = ["resume", "last"]) {
      const env = { PATH: process.env.PATH, HOME: home };
      child = spawn(process.execPath, [cli, ...args, ...service, "--json"], { cwd: home, env });
      child.stderr.resume();
      const [stdout, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
      if (signal) kills += 1;
      else if (code !== 0) throw new Error(`The audit exited with ${code}: ${stdout.slice(0, 2000)}`);
      else return { report: JSON.parse(stdout), bill: simulator.bill(), batches: simulator.batches, kills };
    }
  } finally {
    await simulator.close();
    rmSync(home, { recursive: true, force: true });
  }
}

const findingsOf = ({ report }) => report.findings.map(({ fingerprint }) => fingerprint).sort();

for (const format of ["anthropic", "responses"]) {
  const live = await audit(format, []);
  console.log(`${format}, live: ${findingsOf(live).length} findings for $${live.bill.costUsd.toFixed(2)}`);
  for (const moment of [undefined, "before", "during", "after"]) {
    const run = await audit(format, ["--batch"], moment);
    const { bill, batches, kills, report } = run;
    console.log(`${format}, ${kills} kills${moment ? ` ${moment}` : ""}: ${batches.length} batches`);
    target("bill over the live one", bill.costUsd / live.bill.costUsd, 0.6);
    target("requests over the live ones", bill.requests / live.bill.requests, 1);
    target("findings that differ", Number(String(findingsOf(run)) !== String(findingsOf(live))), 0);
    const reportedUsd = report.usage.costUsd + (report.lost?.usd ?? 0);
    target("error of the reported spend", Math.abs(reportedUsd / bill.costUsd - 1), 1e-6);
  }
}
