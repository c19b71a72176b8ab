// `npm run bench:findings -- [OPTIONS] [-- FLAGS FOR TROUPE]`: recall, precision and dollars against the labels of
// RealVuln (github.com/kolega-ai/Real-Vuln-Benchmark, MIT), beside the results that it stores of other scanners.
// docs/static-analysis.md has the options. The applications are flawed on purpose: they are read, and never run.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { REALVULN_OPTIONS, realVuln } from "./findings/realvuln.mjs";
import { findingsOf, score } from "./findings/score.mjs";

const PEERS = {
  SonarQube: "sonarqube",
  Semgrep: "semgrep",
  Snyk: "snyk",
  "One agent on Claude Opus 4.7": "claude-opus-4-7-agentic-v1",
  "One agent on GPT-5.5": "gpt-5.5-agentic-v1",
  Kolega: "kolega-v0.0.1",
};
const CLI = resolve(import.meta.dirname, "../dist/cli.js");

const { values: options, positionals: troupeFlags } = parseArgs({
  allowPositionals: true,
  options: {
    ...REALVULN_OPTIONS,
    audit: { type: "boolean" },
    reports: { type: "string" },
    save: { type: "string" },
    details: { type: "boolean" },
  },
});

const { checkedOut, stored, truthOf } = realVuln(options);

function troupeReport(app, truth) {
  if (options.reports) return JSON.parse(readFileSync(join(options.reports, `${app}.json`), "utf8"));
  const command = options.audit ? ["audit"] : ["analyze", "--static"];
  const { status, stdout } = spawnSync(
    process.execPath,
    [CLI, ...command, checkedOut(truth), "--json", ...troupeFlags],
    {
      stdio: ["ignore", "pipe", options.audit ? "inherit" : "pipe"],
      maxBuffer: 2 ** 30,
    },
  );
  if (stdout.length === 0) throw new Error(`Troupe exited with ${status} on ${app}, and gave no report.`);
  if (options.save) {
    mkdirSync(options.save, { recursive: true });
    writeFileSync(join(options.save, `${app}.json`), stdout);
  }
  return JSON.parse(stdout);
}

function peerResult(app, folder, labels) {
  const path = `scan-results/realvuln-${app}/${folder}`;
  const first = ["run-1", "run-2", "run-3", "results"].find((name) => stored(`${path}/${name}.json`));
  const report = first && stored(`${path}/${first}.json`);
  const usd = stored(`${path}/${first}.metrics.json`)?.cost_usd;
  return { ...score(report ? findingsOf(report) : [], labels), usd, absent: !report };
}

function row(name, results) {
  const sum = (key) => results.reduce((total, result) => total + (result[key] ?? 0), 0);
  const share = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "");
  const usd = results.every((result) => typeof result.usd === "number") ? `$${sum("usd").toFixed(2)}` : "";
  const absent = results.filter((result) => result.absent).length;
  const cells = [
    `${sum("found")}/${sum("flaws")}`,
    share(sum("found"), sum("flaws")),
    share(sum("found"), sum("reported")),
    usd,
  ];
  print(name, cells, absent ? `no result for ${absent}` : "");
}

function print(name, cells, remark = "") {
  console.log(`${name.padEnd(36)}${cells.map((cell) => cell.padStart(10)).join("")}  ${remark}`.trimEnd());
}

const apps = options.apps.split(",").map((app) => {
  const truth = truthOf(app);
  const report = troupeReport(app, truth);
  if (report.complete === false) console.error(`${app} is incomplete: ${report.incomplete.message}`);
  const result = { ...score(findingsOf(report), truth.findings), usd: report.usage?.costUsd };
  return { app, labels: truth.findings, model: report.model, result };
});

if (options.details)
  for (const { app, result } of apps) {
    for (const { file, line, title } of result.wrong) console.log(`${app}: unlabelled ${file}:${line} ${title}`);
    for (const { file, location, vulnerability_class: kind } of result.missed)
      console.log(`${app}: missed ${file}:${location.start_line} ${kind}`);
  }
print("", ["Found", "Recall", "Precision", "Cost"]);
for (const { app, result } of apps) row(`  ${app}`, [result]);
const model = apps[0].model ? `on ${apps[0].model}` : "with no model";
row(
  options.reports ? "The given reports" : `Troupe ${model}`,
  apps.map(({ result }) => result),
);
for (const [name, folder] of Object.entries(PEERS))
  row(
    name,
    apps.map(({ app, labels }) => peerResult(app, folder, labels)),
  );
