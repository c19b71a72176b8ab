// What a frame of the live page costs with 100 and with 1,000 agents streaming at once: node bench/page.mjs frames
// How long the server takes to list the newest runs of 50 and of 5,000: node bench/page.mjs listing
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import { chromium } from "playwright-core";
import { startSimulator } from "../dist/testing.js";
import { target } from "./race/track.mjs";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const TOKEN = "bench";
const HEADERS = { Authorization: `Bearer ${TOKEN}` };
const FRAMES = 180;
/** As many as the page asks for. */
const LISTED = 26;
const LISTINGS = 15;
const PLAN = "version: 1\nname: many\nphases:\n  - { id: read, each: repo.files, prompt: 'Read {{ item.path }}.' }";

const simulator = await startSimulator({ respond: () => ({ text: Array(600).fill("word "), paceMs: 500 }) });

async function serve(home, agents) {
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const service = ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--max-concurrent", String(agents), ...service], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, TROUPE_SERVER_TOKEN: TOKEN },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [line] = await once(child.stdout, "data");
  return { child, url: /http\S+/.exec(line)[0] };
}

async function stop(child) {
  child.kill();
  await once(child, "exit");
}

/** CPU milliseconds of the page's main thread for each frame, while the tree scrolls by a row a frame. */
async function frameMs(browser, url, agents) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  await page.goto(`${url}/#token=${TOKEN}&view=agents`);
  await page.getByText(`${agents.toLocaleString("en-US")} streaming`).waitFor({ timeout: 120_000 });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busyMs = async () =>
    1000 * (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const before = await busyMs();
  await page.getByRole("tree").evaluate(async (tree, frames) => {
    for (let frame = 0; frame < frames; frame++) {
      tree.scrollTop = (frame % 60) * 26;
      await new Promise(requestAnimationFrame);
    }
  }, FRAMES);
  const spentMs = (await busyMs()) - before;
  await page.close();
  return spentMs / FRAMES;
}

async function measure(browser, agents) {
  const home = mkdtempSync(join(tmpdir(), "troupe-page-"));
  mkdirSync(join(home, "files"));
  for (let index = 0; index < agents; index++) writeFileSync(join(home, "files", `${index}.txt`), String(index));
  const { child, url } = await serve(home, agents);
  try {
    const body = JSON.stringify({ kind: "swarm", dir: "files", plan: PLAN, budget: { usd: 1000 } });
    await fetch(`${url}/api/runs`, { method: "POST", body, headers: HEADERS });
    return await frameMs(browser, url, agents);
  } finally {
    await stop(child);
    rmSync(home, { recursive: true });
  }
}

async function frames() {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  try {
    const [few, many] = [await measure(browser, 100), await measure(browser, 1000)];
    console.table({ "100 agents": { cpuMsAFrame: few }, "1,000 agents": { cpuMsAFrame: many } });
    target("A frame with ten times the agents", many / few, 2);
  } finally {
    await browser.close();
  }
}

/** A home with one real run, and copies of its session that began a minute apart. */
async function homeWithRuns(count) {
  const home = mkdtempSync(join(tmpdir(), "troupe-list-"));
  const { child, url } = await serve(home, 1);
  const body = JSON.stringify({ kind: "analyze", static: true });
  const { id } = await (await fetch(`${url}/api/runs`, { method: "POST", body, headers: HEADERS })).json();
  await (await fetch(`${url}/api/runs/${id}/events`, { headers: HEADERS })).text();
  await stop(child);
  const journalOf = (name) => join(home, ".troupe/sessions", name, "journal.sqlite3");
  for (let index = 1; index < count; index++) {
    const startedAt = new Date(Date.UTC(2020, 0, 1, 0, index)).toISOString();
    const name = `analyze-${startedAt.slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}-000000`;
    mkdirSync(join(journalOf(name), ".."));
    copyFileSync(journalOf(id), journalOf(name));
    const journal = new Database(journalOf(name));
    journal.pragma("synchronous = OFF");
    journal
      .prepare("UPDATE records SET value = json_set(value, '$.id', ?, '$.startedAt', ?) WHERE key = 'record'")
      .run(name, startedAt);
    journal.close();
  }
  return home;
}

async function listingMs(url, query = "") {
  const started = performance.now();
  const runs = await (await fetch(`${url}/api/runs?limit=${LISTED}${query}`, { headers: HEADERS })).json();
  if (runs.length !== (query ? 0 : LISTED)) throw new Error(`${runs.length} runs were listed.`);
  return performance.now() - started;
}

/** The two servers are new, so the first listing has nothing remembered. They take turns, and so share the machine's noise. */
async function listing() {
  const homes = [await homeWithRuns(50), await homeWithRuns(5000)];
  const servers = await Promise.all(homes.map((home) => serve(home, 1)));
  try {
    const times = [[], []];
    for (let round = 0; round <= LISTINGS; round++)
      for (const [index, { url }] of servers.entries()) times[index].push(await listingMs(url));
    const [few, many] = times.map(([firstMs, ...rest]) => ({
      firstMs,
      medianMs: rest.sort((a, b) => a - b)[Math.floor(LISTINGS / 2)],
    }));
    for (const [index, figures] of [few, many].entries()) {
      figures.firstSearchMs = await listingMs(servers[index].url, "&search=absent");
      figures.nextSearchMs = await listingMs(servers[index].url, "&search=missing");
    }
    console.table({ "50 runs": few, "5,000 runs": many });
    target("Listing the newest of a hundred times the runs", many.medianMs / few.medianMs, 2);
  } finally {
    await Promise.all(servers.map(({ child }) => stop(child)));
    for (const home of homes) rmSync(home, { recursive: true });
  }
}

try {
  for (const [name, benchmark] of Object.entries({ frames, listing }))
    if ((process.argv[2] ?? name) === name) await benchmark();
} finally {
  await simulator.close();
}
