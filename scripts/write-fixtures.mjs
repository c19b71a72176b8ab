// `npm run fixtures -- NAME` has the built product write a release's fixtures, which every later version must open.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import glob from "fast-glob";
import { createTroupe, tool } from "troupe-runtime";
import { startSimulator } from "troupe-runtime/testing";
import { clerkIn, FILES, MODEL, PLACEHOLDER, planNamed, RULES, relocate } from "../test/product/scenario.mjs";
import * as second from "../test/product/scenario-2.mjs";

const name = process.argv[2];
assert(name, "Name the release: npm run fixtures -- 0.2.0");
const target = join("test/product/fixtures", name);
assert(!fs.existsSync(target), `${target} exists, and a release's fixtures are never rewritten.`);

const CLI = fs.realpathSync("dist/cli.js");
const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "troupe-fixtures-")));
const [home, project] = [join(root, "home"), join(root, "project")];
process.env = { PATH: process.env.PATH, HOME: root, TROUPE_HOME: home };
fs.mkdirSync(project);
for (const [file, text] of Object.entries(FILES)) fs.writeFileSync(join(project, file), text);
second.makeRepository(root);
const INPUTS = {
  "unfinished.yaml": planNamed("unfinished"),
  "batched.yaml": planNamed("batched"),
  "rows.yaml": second.ROWS_PLAN,
  "edits.yaml": second.EDITS_PLAN,
  "crates.csv": second.CRATES,
};
for (const [file, text] of Object.entries(INPUTS)) fs.writeFileSync(join(root, file), text);

/** A model whose quota runs out at the requests that `runsOut` picks. */
function simulate(runsOut = () => false) {
  const respond = (request) => (runsOut(request) ? { fault: { type: "quota" } } : second.respond(request));
  return startSimulator({ model: MODEL, respond });
}

/** Picks the `count`th request whose prompt starts with `verb`. */
function nth(count, verb) {
  let seen = 0;
  return ({ prompt }) => prompt.startsWith(verb) && ++seen === count;
}

/** Runs the command in a session of this name, one request at a time. Nothing that it buys joins the kept reuse store. */
function start(session, line, simulator) {
  const { provider, baseUrl, llmApiKey } = simulator.options;
  const flags = { provider, model: MODEL, "base-url": baseUrl, "llm-api-key": llmApiKey, "max-concurrent": 1, session };
  const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const env = { ...process.env, TROUPE_REUSE_DIR: join(root, "unkept", session) };
  return spawn(process.execPath, [CLI, ...line.split(" "), ...words], {
    cwd: root,
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
}

/** With `runsOut` the run must end incomplete, and without it complete. */
async function writeRun(session, line, runsOut) {
  const simulator = await simulate(runsOut);
  const child = start(session, line, simulator);
  child.stderr.pipe(process.stderr);
  const [code] = await once(child, "close");
  await simulator.close();
  assert.equal(code, runsOut ? 3 : 0, session);
}

/** The quota runs out in the clerk's second order, once its tool has run. */
async function writeLibrarySession() {
  const simulator = await simulate(({ toolResults }) => toolResults[0]?.text === "screws on order");
  const troupe = await createTroupe({
    ...simulator.options,
    workdir: project,
    session: "stock",
    permissionFiles: RULES,
  });
  const finished = await troupe.run(planNamed("shop")).result;
  assert(finished.complete);
  const clerk = clerkIn(troupe, tool);
  await clerk.send("Order nails", { key: "nails" });
  for await (const { ok } of clerk.map(["north", "south"], (shelf) => `Dust ${shelf}`, { key: String })) assert(ok);
  await assert.rejects(clerk.send("Order screws", { key: "screws" }), { kind: "quota" });
  await troupe.close();
  await simulator.close();
  fs.rmSync(join(home, "sessions", finished.session), { recursive: true });
}

async function writeWaitingApproval() {
  const simulator = await simulate();
  const troupe = await createTroupe({ ...simulator.options, workdir: root, session: "desk" });
  await assert.rejects(second.customerIn(troupe, tool).send(second.COMPLAINT), { kind: "needs-approval" });
  await troupe.close();
  await simulator.close();
}

/** The run is interrupted while its batch is out. Gives that batch, which a later test has to play the vendor for. */
async function writeOpenBatch() {
  let release;
  const interrupted = new Promise((resolve) => {
    release = resolve;
  });
  const wait = () => {
    child.kill("SIGINT");
    return interrupted;
  };
  const simulator = await startSimulator({ model: MODEL, respond: second.respond, batches: { wait } });
  const child = start("batched", "swarm batched.yaml project --batch", simulator);
  child.stderr.pipe(process.stderr);
  await once(child, "close");
  release();
  const [batch] = simulator.batches;
  while (batch.state === "running") await new Promise(setImmediate);
  await simulator.close();
  const asked = simulator.requests.filter(({ tier }) => tier === "batch");
  return { id: batch.id, requests: batch.customIds.map((id, index) => ({ custom_id: id, params: asked[index].body })) };
}

await writeLibrarySession();
const [trail] = fs.readdirSync(join(home, "projects"));
await writeWaitingApproval();
await writeRun("unfinished", "swarm unfinished.yaml project", nth(3, "Count:"));
await writeRun("rows", "swarm rows.yaml --input crates=crates.csv", nth(3, "Count:"));
await writeRun("patched", "swarm edits.yaml repository");
await writeRun(
  "half-patched",
  "swarm edits.yaml repository",
  ({ prompt, turn }) => turn === 2 && prompt.includes("c.js"),
);
await writeRun("audit", "audit project", ({ prompt }) => prompt.includes("<finding>"));
const batch = await writeOpenBatch();

relocate(join(home, "sessions"), root, PLACEHOLDER);
const kept = { sessions: "sessions", reuse: "reuse", [`projects/${trail}`]: "trail" };
for (const [from, to] of Object.entries(kept))
  fs.cpSync(join(home, from), join(target, to), { recursive: true, filter: (file) => !/\/lock$|\.tmp$/.test(file) });
fs.writeFileSync(join(target, "batch-at-vendor.json"), `${JSON.stringify(batch, null, 2)}\n`);
fs.rmSync(root, { recursive: true });

for (const file of glob.sync(`${target}/**`)) {
  const content = fs.readFileSync(file);
  assert(!content.includes(root) && !content.includes(process.cwd()), `${file} holds a path of this machine.`);
  console.log(file);
}
