// `node bench/scope.mjs OTHER_CLI FOLDER…` audits each folder against the simulator, with this build and with another
// one's `dist/cli.js`, and compares the bytes that they send.
import { basename } from "node:path";
import { CONFIRMED, simulatedAudit } from "./findings/simulated-audit.mjs";

const [otherCli, ...folders] = process.argv.slice(2);

async function audit(cli, folder) {
  const sent = { requests: 0, bytes: 0, finderBytes: 0 };
  const { usd } = await simulatedAudit(cli, folder, ({ prompt, body }) => {
    sent.requests += 1;
    sent.bytes += Buffer.byteLength(typeof body === "string" ? body : JSON.stringify(body));
    if (prompt.includes("<finding>")) return CONFIRMED;
    if (!prompt.includes("<files>")) return "Nothing stands out.";
    sent.finderBytes += Buffer.byteLength(prompt);
    return { json: { findings: [] } };
  });
  return { ...sent, usd };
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
