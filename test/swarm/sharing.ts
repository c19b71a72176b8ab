// Starting threads is most of what a test of a plan costs, so the tests of a file share one Troupe where they can.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createTroupe } from "../../src/index.js";
import { startSimulator } from "../../src/testing/index.js";
import { atFileEnd } from "../support/file-end.js";
import { folder } from "../support/harness.js";
import { runnerOf } from "./support.js";

let script: (...given: unknown[]) => unknown;
let started: ReturnType<typeof start> | undefined;

async function start() {
  const dirs = { sessionsDir: join(process.env.HOME, "sessions"), reuseDir: join(process.env.HOME, "reuse") };
  const simulator = await startSimulator({ respond: (...given) => script(...given) });
  const troupe = await createTroupe({ ...simulator.options, ...dirs, workers: 1 });
  atFileEnd.push(async () => {
    started = undefined;
    await troupe.close();
    await simulator.close();
  });
  return { simulator, troupe, dirs };
}

/** `swarming` with the default settings. Sessions, the reuse store, the requests and the bill start empty. */
export async function sharing(files, respond) {
  started ??= start();
  const { simulator: service, troupe, dirs } = await started;
  script = respond;
  onTestFinished(() => {
    for (const dir of Object.values(dirs)) rmSync(dir, { recursive: true, force: true });
  });
  const [earlier, billed] = [service.requests.length, service.bill().costUsd];
  const simulator = {
    options: service.options,
    get requests() {
      return service.requests.slice(earlier);
    },
    bill: () => ({ costUsd: service.bill().costUsd - billed }),
  };
  const dir = folder(files);
  return { dir, ...dirs, simulator, troupe, run: runnerOf(troupe, simulator, dir) };
}
