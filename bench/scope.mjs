// `node bench/scope.mjs OTHER_CLI FOLDER…` audits each folder against the simulator, with this build and with another
// one's `dist/cli.js`, and compares the bytes that they send.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import { startSimulator } from "../dist/testing.js";

const [otherCli, ...folders] = process.argv.slice(2);

async function audit(cli, folder) {
  const sent = { requests: 0, bytes: 0, finderBytes: 0 };
  const simulator = await startSimulator({
    record: false,
    respond({ prompt, body }) {
      sent.requests += 1;
      sent.bytes += Buffer.byteLength(typeof body === "string" ? body : JSON.stringify(body));
      if (!prompt.includes("<files>")) return "Nothing stands out.";
      sent.finderBytes += Buffer.byteLength(prompt);
      return { json: { findings: [] } };
    },
  });
  const home = mkdtempSync(join(tmpdir(), "troupe-scope-"));
  const { provider, model, baseUrl, llmApiKey } = simulator.options;
  const flags = Object.entries({ provider, model, "base-url": baseUrl, "llm-api-key": llmApiKey, budget: 500 });
  const args = [
    resolve(cli),
    "audit",
    resolve(folder),
    "--json",
    ...flags.map(([flag, value]) => `--${flag}=${value}`),
  ];
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home }, maxBuffer: 2 ** 28 };
  try {
    await promisify(execFile)(process.execPath, args, options);
    return { ...sent, usd: simulator.bill().costUsd };
  } finally {
    await simulator.close();
    rmSync(home, { recursive: true });
  }
}

for (const folder of folders) {
  const other = await audit(otherCli, folder);
  const own = await audit("dist/cli.js", folder);
  console.log(basename(folder));
  for (const [name, value] of Object.entries(own)) {
    const share = ((100 * value) / other[name]).toFixed(1);
    console.log(`  ${name}: ${Number(value.toFixed(2))} of ${Number(other[name].toFixed(2))} (${share}%)`);
  }
}
