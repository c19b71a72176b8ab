import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { atFileEnd } from "./file-end.js";

const INHERITED =
  /^(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|AZURE|AWS|CLAUDE|CODEX|TROUPE|XDG)_|^(https?|all|no)_proxy$/i;

// Troupe discovers logins, so tests get an empty home and no inherited key, endpoint or proxy.
for (const name of Object.keys(process.env)) {
  if (INHERITED.test(name)) delete process.env[name];
}
// No test runs a cloud's credential chain. Should one be reached by mistake, it must not dial a metadata address.
process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.METADATA_SERVER_DETECTION = "none";
const home = mkdtempSync(join(tmpdir(), "troupe-home-"));
process.env.HOME = home;
afterAll(async () => {
  for (const undo of atFileEnd.splice(0)) await undo();
  rmSync(home, { recursive: true, force: true });
});
