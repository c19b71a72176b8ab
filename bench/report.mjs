// What filtering costs in a saved report of 20 findings and 200 files, and of 2,000 and 20,000: node bench/report.mjs
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { target } from "./race/track.mjs";

const ROUNDS = 5;
const SEVERITIES = ["critical", "high", "medium", "low", "info"];
const STATUSES = ["confirmed", "unverified", "confirmed", "refuted"];
const FLAWS = ["SQL injection", "Open redirect", "Path traversal", "Missing owner check", "Stored XSS", "Weak hash"];
const PROSE = "The value comes from the request, and reaches the call with **no check** on the way. ".repeat(5);

const pathOf = (index) => `src/area${index % 40}/part${index % 7}/file${index}.ts`;

function findingOf(index) {
  const lines = Array.from({ length: 7 }, (_, line) => `  const value${line} = handle(request.params.id, ${index});`);
  return {
    id: `id${index}`,
    fingerprint: `f${index}`,
    title: `${FLAWS[index % FLAWS.length]} in handler ${index}`,
    severity: SEVERITIES[index % SEVERITIES.length],
    status: STATUSES[index % STATUSES.length],
    confidence: "high",
    cwe: "CWE-89",
    description: PROSE,
    remediation: "Check the value before it is used.",
    verification: PROSE,
    file: pathOf(index),
    line: 13,
    endLine: 13,
    evidence: lines[3],
    code: { startLine: 10, lines },
  };
}

function reportOf(findings) {
  const now = new Date().toISOString();
  return {
    ...{ version: 1, session: "bench", kind: "audit", plan: "audit", project: "bench", model: "model", complete: true },
    ...{ startedAt: now, endedAt: now, budget: {}, cacheSavedUsd: 0, reuseSavedUsd: 0, baselined: 0 },
    ...{ notices: [], routes: [], outputs: {}, phases: [], timeline: [] },
    usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, costUsd: 0 },
    findings: Array.from({ length: findings }, (_, index) => findingOf(index)),
    files: Array.from({ length: findings * 10 }, (_, index) => ({ path: pathOf(index), state: "done" })),
  };
}

/** Runs in the page. Each step is drawn before the next: a click on a filter, or a query that grows by a letter. */
async function filter({ box, query, clicks, rounds }) {
  const search = document.querySelector(`[aria-label="${box}"]`);
  const type = (value) => Object.assign(search, { value }).dispatchEvent(new Event("input", { bubbles: true }));
  const steps = [
    ...clicks.map((value) => () => document.querySelector(`[value=${value}]`).click()),
    ...[...query].map((_, index) => () => type(query.slice(0, index + 1))),
    () => type(""),
  ];
  for (const step of Array(rounds).fill(steps).flat()) {
    step();
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  }
  return rounds * steps.length;
}

const SEARCHES = {
  findings: { box: "Search findings", query: "redirect 1", clicks: ["high", "confirmed", "high", "refuted", "open"] },
  files: { box: "Search files", query: "part3 file1", clicks: [] },
};

/** CPU milliseconds of the page's main thread, with layout and painting: to open it, and for one step of each search. */
async function measure(browser, file) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busyMs = async () =>
    1000 * (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  await page.goto(pathToFileURL(file).href);
  const times = { open: await busyMs() };
  for (const [name, search] of Object.entries(SEARCHES)) {
    await page.evaluate((box) => document.querySelector(`[aria-label="${box}"]`).scrollIntoView(), search.box);
    await page.evaluate(filter, { ...search, rounds: 1 });
    const before = await busyMs();
    const steps = await page.evaluate(filter, { ...search, rounds: ROUNDS });
    times[name] = ((await busyMs()) - before) / steps;
  }
  await page.close();
  return times;
}

/** The package does not export it. The copy lies inside the package, where it finds its styles and its script. */
async function loadRenderer() {
  const entry = resolve(import.meta.dirname, "../src/analysis/report/html.ts");
  const outfile = resolve(import.meta.dirname, "../.cache/bench-report.mjs");
  await build({ entryPoints: [entry], outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  return (await import(pathToFileURL(outfile))).renderHtml;
}

const renderHtml = await loadRenderer();
const scratch = mkdtempSync(join(tmpdir(), "troupe-bench-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
try {
  const times = {};
  for (const findings of [20, 2000]) {
    const file = join(scratch, `${findings}.html`);
    writeFileSync(file, renderHtml(reportOf(findings)));
    times[findings] = await measure(browser, file);
  }
  console.table(times);
  for (const name of Object.keys(SEARCHES))
    target(`Filtering a hundred times the ${name}`, times[2000][name] / times[20][name], 10);
} finally {
  await browser.close();
  rmSync(scratch, { recursive: true, force: true });
}
