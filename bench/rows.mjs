// `node bench/rows.mjs [ROWS]`: classifies ROWS rows (100,000) and a tenth of them against the simulator, and compares
// the command's peak memory. Then it kills a run again and again, and counts the rows that are bought twice.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { startSimulator } from "../dist/testing.js";
import { target } from "./race/track.mjs";

const ROWS = Number(process.argv[2] ?? 100_000);
const SLOTS = 32;
const KILLS = 5;
const CLI = resolve(import.meta.dirname, "../dist/cli.js");
const PLAN = resolve(import.meta.dirname, "../examples/plans/classify.yaml");
const TELL_PEAK = `data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))`;

const teamOf = (id) => ["billing", "repairs", "other"][id % 3];

/** Runs the plan to its end, with a resume after each of `kills` kills, and checks every line of its output. */
async function classify(rows, kills = 0) {
  const home = mkdtempSync(join(tmpdir(), "troupe-bench-"));
  const lines = Array.from({ length: rows }, (_, id) => `${id},Ticket ${id}. ${"My order has a fault. ".repeat(9)}`);
  writeFileSync(join(home, "in.csv"), ["id,text", ...lines].join("\n"));
  const killEvery = Math.ceil(rows / (kills + 1));
  let child;
  let requests = 0;
  let killed = 0;
  const respond = ({ prompt }) => {
    requests += 1;
    if (requests % killEvery === 0 && killed < kills && child.kill("SIGKILL")) killed += 1;
    return { json: { team: teamOf(Number(/Ticket (\d+)/.exec(prompt)[1])), urgent: false } };
  };
  const simulator = await startSimulator({ respond, record: false });
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const service = ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
  const flags = [...service, "--max-concurrent", String(SLOTS), "--budget", "1000", "--output", "out.jsonl"];
  const startedAt = performance.now();
  try {
    for (let args = ["swarm", PLAN, "--input", "tickets=in.csv"]; ; args = ["resume", "last"]) {
      const env = { PATH: process.env.PATH, HOME: home };
      child = spawn(process.execPath, ["--import", TELL_PEAK, CLI, ...args, ...flags], { cwd: home, env });
      const [stderr, [code, signal]] = await Promise.all([text(child.stderr), once(child, "close")]);
      if (signal === "SIGKILL") continue;
      if (code !== 0) throw new Error(`The run exited with ${code ?? signal}: ${stderr.slice(-2000)}`);
      assertAnswered(join(home, "out.jsonl"), rows);
      const peakMb = Math.max(...stderr.match(/(?<=^peak )\d+/gm).map(Number)) / 1024;
      const seconds = (performance.now() - startedAt) / 1000;
      console.log(
        `${rows} rows, ${killed} kills: ${requests} requests, ${peakMb.toFixed(0)} MB, ${seconds.toFixed(0)} s`,
      );
      return { peakMb, requests, killed };
    }
  } finally {
    await simulator.close();
    rmSync(home, { recursive: true, force: true });
  }
}

function assertAnswered(file, rows) {
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  const isRight = ({ item, outputs }, id) => item.id === String(id) && outputs.classify?.team === teamOf(id);
  if (lines.length !== rows || !lines.every((line, id) => isRight(JSON.parse(line), id)))
    throw new Error("The output does not have each row's answer, in the input's order.");
}

const few = await classify(ROWS / 10);
const many = await classify(ROWS);
target("peak memory of ten times the rows", many.peakMb / few.peakMb, 1.2);
const { requests, killed } = await classify(ROWS / 10, KILLS);
target("rows bought again for each kill, over the slots", (requests - ROWS / 10) / killed / SLOTS, 1);
