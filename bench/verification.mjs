// `node bench/verification.mjs OTHER_CLI FOLDER…` gives verification's share of an audit's simulated bill, for this
// build and another one's `dist/cli.js`. In both, the finders report what the static pass finds. A verifier that is
// not shown the code reads the file in one turn. The second figure is for verifiers that never use a tool.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { CONFIRMED, simulatedAudit } from "./findings/simulated-audit.mjs";

const OWN_CLI = "dist/cli.js";
/** Replies are about as long as the estimate assumes. */
const PROSE = "The handler takes the value from the request and passes it on. ".repeat(32);

const [otherCli, ...folders] = process.argv.slice(2);

function claimsIn(folder) {
  const home = mkdtempSync(join(tmpdir(), "troupe-static-"));
  const env = { PATH: process.env.PATH, HOME: home };
  const stdout = execFileSync(process.execPath, [OWN_CLI, "analyze", "--static", "--json", folder], {
    env,
    stdio: "pipe",
  });
  rmSync(home, { recursive: true });
  // A secret is masked in the report, so it could not be quoted.
  return JSON.parse(stdout)
    .findings.filter(({ evidence }) => !evidence.includes("********"))
    .map(({ title, severity, description, cwe, file, line, evidence }) => ({
      title,
      severity,
      description,
      cwe,
      file,
      line,
      evidence,
    }));
}

function analyst(claims, looksUp) {
  return ({ prompt, messages, turn }) => {
    if (prompt.includes("<files>"))
      return { json: { findings: claims.filter(({ file }) => prompt.includes(`=== ${file} `)) } };
    if (!prompt.includes("<finding>")) return PROSE;
    const isBlind = !messages.some(({ text }) => text.includes("<code>"));
    if (looksUp && isBlind && turn === 1)
      return { toolCalls: [{ name: "read_file", args: { path: prompt.match(/"file": ?"(.*?)"/)[1] } }] };
    return { json: { ...CONFIRMED.json, reason: PROSE } };
  };
}

for (const folder of folders) {
  const claims = claimsIn(folder);
  console.log(`${basename(folder)}, ${claims.length} reported`);
  const runs = [
    ["other", otherCli, true],
    ["other, with no tool", otherCli, false],
    ["this", OWN_CLI, true],
  ];
  for (const [name, cli, looksUp] of runs) {
    const { report, usd } = await simulatedAudit(cli, folder, analyst(claims, looksUp));
    const { usage, tasks } = report.phases.find(({ id }) => id === "verify");
    const share = Math.round((100 * usage.costUsd) / usd);
    console.log(`  ${name}: ${tasks} verifiers, $${usage.costUsd.toFixed(3)} of $${usd.toFixed(3)} (${share}%)`);
  }
}
