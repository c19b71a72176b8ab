// `node bench/swarm.mjs [DIR]`: audits DIR, or 2,500 made-up files, against the simulator, and scales a fan-out tenfold.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { startSimulator } from "../dist/testing.js";
import { target } from "./race/track.mjs";

/** What `--estimate` assumes, in the simulator's four-byte tokens: the length of an answer, and a finding in every fifth shard. */
const ANSWER_BYTES = 4 * 600;
const REPORT_USAGE =
  "data:text/javascript,process.on('exit',()=>console.error('used',JSON.stringify(process.resourceUsage())))";

const scratch = mkdtempSync(join(tmpdir(), "troupe-bench-"));

function makeTree(count) {
  const dir = join(scratch, `tree-${count}`);
  for (let index = 0; index < count; index++) {
    const folder = join(dir, `area${index % 50}`);
    const lines = Array.from({ length: 60 }, (_, line) => `export const value${index}_${line} = compute(${line});\n`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${index}.js`), lines.join(""));
  }
  return dir;
}

function padded(answer) {
  const words = "x".repeat(ANSWER_BYTES - JSON.stringify({ ...answer, words: "" }).length);
  return { text: [JSON.stringify({ ...answer, words })] };
}

function audit({ prompt }) {
  if (prompt.includes("<finding>")) return padded({ verdict: "confirmed", reason: "Nothing stops it." });
  if (!prompt.includes("<files>")) return padded({});
  const [, file, evidence] = /^=== (\S+) ===\n(?:\d+\t.*\n)*?\d+\t\s*(\S.{7,200})/m.exec(prompt) ?? [];
  const finding = { title: "A flaw", severity: "low", description: "It is made up.", file, line: 1, evidence };
  return padded({ findings: file && prompt.length % 5 === 0 ? [finding] : [] });
}

/** Runs the command in a process of its own, with none of this one's keys, against a simulator of its own. */
async function troupe(home, respond, ...args) {
  const simulator = await startSimulator({ respond, record: false });
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const service = ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
  const flags = [...service, "--max-concurrent", "16", "--budget", "100000", "--json"];
  const command = ["--import", REPORT_USAGE, resolve(import.meta.dirname, "../dist/cli.js"), ...args, ...flags];
  const env = { PATH: process.env.PATH, HOME: join(scratch, home) };
  const startedAt = performance.now();
  const run = promisify(execFile)(process.execPath, command, { cwd: scratch, env, maxBuffer: 2 ** 30 });
  const { stdout, stderr } = await run.finally(() => simulator.close());
  const used = JSON.parse(stderr.slice(stderr.lastIndexOf("used {")).slice("used ".length));
  const times = { ms: performance.now() - startedAt, cpu: used.userCPUTime + used.systemCPUTime };
  return { result: JSON.parse(stdout), bill: simulator.bill(), peakMb: used.maxRSS / 1024, ...times };
}

try {
  const dir = process.argv[2] ? resolve(process.argv[2]) : makeTree(2500);
  const { result: estimate } = await troupe("estimate", audit, "audit", dir, "--estimate");
  const { result, bill, peakMb } = await troupe("audit", audit, "audit", dir);
  const again = await troupe("audit", audit, "audit", dir);
  const dollars = [bill.costUsd, estimate.expected.usd, estimate.likely.high.usd].map((usd) => `$${usd.toFixed(2)}`);
  console.log(`${result.files.length} files, ${result.timeline.length} tasks, ${result.findings.length} findings`);
  console.log(`bill ${dollars[0]}, expected ${dollars[1]}, likely at most ${dollars[2]}`);
  target("peak memory over 500 MB", peakMb / 500, 1);
  target("bill over the top of the likely range", bill.costUsd / estimate.likely.high.usd, 1);
  target("error of the expected value over the bill", Math.abs(estimate.expected.usd / bill.costUsd - 1), 0.25);
  target("requests of an unchanged rerun over the first run's", again.bill.requests / bill.requests, 0);

  const phases = [
    { id: "brief", prompt: "{{ repo.map }}" },
    { id: "read", fork: "brief", each: "repo.files", prompt: "{{ item.text }}" },
  ];
  writeFileSync(join(scratch, "plan.json"), JSON.stringify({ version: 1, phases }));
  const few = await troupe("few", () => "Read.", "swarm", "plan.json", makeTree(500));
  const many = await troupe("many", () => "Read.", "swarm", "plan.json", makeTree(5000));
  target("time of 5,000 tasks over that of 500", many.ms / few.ms, 12);
  target("the same in CPU time", many.cpu / few.cpu, 12);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
