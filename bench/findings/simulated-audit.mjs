import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { startSimulator } from "../../dist/testing.js";

export const CONFIRMED = { json: { verdict: "confirmed", reason: "Nothing on the way stops the input." } };

/** Runs one build's `troupe audit` against the simulator, with an empty home. Gives its report and the bill. */
export async function simulatedAudit(cli, folder, respond, moreFlags = {}) {
  const simulator = await startSimulator({ record: false, respond });
  const home = mkdtempSync(join(tmpdir(), "troupe-audit-"));
  const { provider, model, baseUrl, llmApiKey } = simulator.options;
  const flags = { provider, model, "base-url": baseUrl, "llm-api-key": llmApiKey, budget: 500, ...moreFlags };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  try {
    const child = spawn(process.execPath, [resolve(cli), "audit", resolve(folder), "--json", ...args], {
      cwd: home,
      env: { PATH: process.env.PATH, HOME: home },
    });
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
    if (!stdout) throw new Error(`The audit of ${folder} gave no report. ${stderr}`);
    return { report: JSON.parse(stdout), usd: simulator.bill().costUsd };
  } finally {
    await simulator.close();
    rmSync(home, { recursive: true });
  }
}
