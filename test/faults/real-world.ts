// Plays a seed on real threads, HTTP and files. The seed fixes the work and the mishaps, but here not their timing.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openJob } from "../../src/runtime/job.js";
import { startSupervisor } from "../../src/runtime/start.js";
import { startSimulator } from "../../src/testing/index.js";
import { judge } from "./guarantees.js";
import { live } from "./life.js";
import { modelsOf, scenarioOf } from "./scenario.js";

const PATIENCE_MS = 120_000;

export function realProcess(options) {
  async function open(settings, budget) {
    const supervisor = await startSupervisor(settings);
    return { supervisor, job: await openJob(supervisor, { workdir: settings.sessionsDir, session: "work", budget }) };
  }
  return { options, open };
}

function serve(model, format) {
  return startSimulator({
    format,
    record: false,
    faults: model.fault,
    async respond({ prompt, turn, messages }) {
      const { reply, delayMs, ...rest } = model.ask(prompt, turn, JSON.stringify(messages));
      await sleep(delayMs);
      model.answered(reply);
      return { text: [reply], ...rest };
    },
  });
}

function inThisProcess({ options, ...which }, note) {
  return live(which, realProcess(options), note);
}

/** `runLife` may give each life a process of its own, which can then be killed. */
export async function playForReal(seed: number, runLife = inThisProcess) {
  const scenario = scenarioOf(seed);
  const log = [];
  let life = 0;
  const note = (entry) => log.push({ ...entry, life });
  const [first, second] = modelsOf(seed, note);
  const servers = [await serve(first, "anthropic"), await serve(second, seed % 2 ? "chat" : "responses")];
  const sessionsDir = mkdtempSync(join(tmpdir(), "troupe-faults-"));
  const options = { ...servers[0].options, sessionsDir, services: { second: servers[1].options } };

  const lived = (async () => {
    for (; life < scenario.lives.length; life++) await runLife({ seed, life, options }, note);
  })();
  const patience = new AbortController();
  const hung = await Promise.race([lived, sleep(PATIENCE_MS, true, { signal: patience.signal })]);
  patience.abort();
  await Promise.all(servers.map((server) => server.close()));
  rmSync(sessionsDir, { recursive: true, force: true });
  return judge(seed, { scenario, log, hung, bills: servers.map((server) => server.bill()) });
}
