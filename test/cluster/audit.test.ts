// Real processes: three workers, and coordinators that have no provider or key.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { deferred } from "../../src/contracts/async.js";
import { flagsFor, launch, troupe } from "../support/cli.js";
import { folder, simulate } from "../support/harness.js";
import { analyst, claim, phaseOf, statesOf } from "../swarm/support.js";
import { printed } from "./redis.mjs";
import { redisServer, redisTest as test, until } from "./support.js";

const FLAWS = 8;
const SLOTS = 6;
const CAP_USD = 5;
const flaw = (index) => `db.query('SELECT ${index} FROM users WHERE id = ' + req.params.id)`;
const indexes = Array.from({ length: FLAWS }, (_, index) => index);
/** Together more than one shard, so that finders fork a briefing. */
const PADDING = "// padding\n".repeat(Math.ceil(5000 / FLAWS));
const FILES = Object.fromEntries(indexes.map((index) => [`src/part${index}.js`, `${flaw(index)};\n${PADDING}`]));

/** Finds a flaw in each file and refutes one. While `stall` is set, the verifiers' requests wait for it. */
function auditor(state) {
  return analyst({
    explore: ({ turn, toolResults }) =>
      turn === 1
        ? { toolCalls: [{ name: "read_file", args: { path: "src/part0.js" } }] }
        : `${toolResults[0].text} ${"A shop. ".repeat(1200)}`,
    find: ({ prompt }) => {
      const seen = indexes.filter((index) => prompt.includes(flaw(index)));
      const findings = seen.map((index) => claim({ file: `src/part${index}.js`, line: 1, evidence: flaw(index) }));
      return { json: { findings } };
    },
    verify: async ({ prompt }) => {
      state.verifying += 1;
      await state.stall?.promise;
      return { json: { verdict: prompt.includes("SELECT 3") ? "refuted" : "confirmed", reason: "I looked." } };
    },
  });
}

test("an audit on three workers finds what one machine does, whatever is killed, and stays under the cap", async () => {
  const state = { verifying: 0, stall: undefined };
  const [redis, simulator] = await Promise.all([redisServer(), simulate(auditor(state))]);
  const [dir, home] = [folder(FILES), folder()];
  const audit = ["audit", dir, "--fresh", "--json", "--budget", String(CAP_USD), "--max-concurrent", String(SLOTS)];
  const startWorker = async () => {
    const worker = launch(["worker", "--redis", redis.url, ...flagsFor(simulator), "--max-concurrent", "2"]);
    await printed(worker.child, /is ready/);
    return worker;
  };
  const [alone, ...workers] = await Promise.all([
    troupe([...audit, ...flagsFor(simulator)]),
    ...[1, 2, 3].map(startWorker),
  ]);
  const expected = JSON.parse(alone.stdout);
  const requestsAlone = simulator.requests.length;
  expect(expected.findings.map(({ status }) => status)).toEqual([...Array(FLAWS - 1).fill("confirmed"), "refuted"]);

  /** Runs the audit, with `mishap` at the moment when every slot holds a verifier. Gives how many were sent twice. */
  async function auditWith(session, mishap) {
    Object.assign(state, { verifying: 0, stall: deferred() });
    const before = { ...simulator.bill(), seen: simulator.requests.length };
    const run = launch([...audit, "--session", session, "--cluster", redis.url], { home });
    await until(() => state.verifying >= SLOTS || run.child.exitCode !== null);
    const next = await mishap(run);
    state.stall.resolve();
    const { code, stdout, stderr } = await (next ?? run).done;
    expect(code, stderr).toBe(0);
    const report = JSON.parse(stdout);
    // A task's id depends on the service that it runs on.
    const withoutTasks = ({ foundBy: _finder, verifiedBy: _verifier, ...finding }) => finding;
    expect(report.findings.map(withoutTasks)).toEqual(expected.findings.map(withoutTasks));
    expect(statesOf(report)).toEqual({ done: FLAWS });
    expect(report.outputs).toEqual(expected.outputs);

    // What the run counted against its cap covers what the service billed, the lost attempts included.
    const { spend } = JSON.parse(readFileSync(join(home, ".troupe/sessions", session, "checkpoint.json"), "utf8"));
    expect(simulator.bill().costUsd - before.costUsd).toBeLessThanOrEqual(spend.usd + 1e-9);
    expect(spend.usd).toBeLessThanOrEqual(CAP_USD);
    const requests = simulator.requests.slice(before.seen);
    expect(requests.filter((request) => phaseOf(request) === "find")[0].usage.cacheReadTokens).toBeGreaterThan(0);
    return { repeated: requests.length - requestsAlone, inFull: spend.usd > spend.usage.costUsd + 1e-9, stderr };
  }

  const restarted = await auditWith("redis", async () => {
    await redis.kill();
    // The replies arrive while there is no Redis, and it comes back empty.
    state.stall.resolve();
    await Promise.all(workers.map(({ child }) => printed(child, /does not answer/, "stderr")));
    await redis.start();
  });
  expect(restarted).toMatchObject({ repeated: 0, inFull: false });

  const resumed = await auditWith("coordinator", async ({ child, done }) => {
    child.kill("SIGKILL");
    await done;
    return launch(["resume", "coordinator", "--json"], { home, env: { TROUPE_REDIS_PASSWORD: redis.password } });
  });
  expect(resumed).toMatchObject({ repeated: SLOTS, inFull: true });

  const bereft = await auditWith("worker", async () => {
    workers[0].child.kill("SIGKILL");
    await workers[0].done;
  });
  expect(bereft).toMatchObject({ repeated: 2, inFull: true, stderr: expect.stringMatching(/Worker \S+ was lost/) });

  workers[1].child.kill("SIGTERM");
  expect((await workers[1].done).code).toBe(130);
  const stored = readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const written = [
    ...stored.map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1")),
    ...[restarted, resumed, bereft].map(({ stderr }) => stderr),
    ...workers.map(({ output }) => output.stdout + output.stderr),
  ];
  expect(written.filter((text) => text.includes("word-of-redis"))).toEqual([]);
}, 180_000);
