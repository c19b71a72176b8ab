// `node bench/gate.mjs [DIST]`: how busy the gate keeps a service that overloads at random, or has a limit that it does not state.
// DIST is another build of Troupe to measure against this one's simulator.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { startSimulator } from "../dist/testing.js";
import { target } from "./race/track.mjs";

const dist = resolve(process.argv[2] ?? join(import.meta.dirname, "../dist"));
const { createTroupe } = await import(pathToFileURL(join(dist, "index.js")).href);

const REPLY_MS = 250;
/** Every lap has this many requests for each slot that the service can keep busy. */
const ROUNDS = 25;
const HIDDEN_LIMIT = 40;

const scratch = mkdtempSync(join(tmpdir(), "troupe-bench-"));
let laps = 0;

/** The same numbers from 0 to 1 in every run. */
function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** One fan-out with the journal and a budget on. Replies take from 0.8 to 1.2 times `REPLY_MS` to begin. */
async function lap({ slots, requests, overloads = 0, limit }) {
  const [luck, pace] = [seeded(20_260_101), seeded(77_777_777)];
  let measuring = false;
  const simulator = await startSimulator({
    record: false,
    limits: { concurrent: limit },
    faults: () => (measuring && luck() < overloads ? { type: "overloaded" } : undefined),
    respond: () => ({ text: "Done.", delayMs: measuring ? REPLY_MS * (0.8 + 0.4 * pace()) : 0 }),
  });
  const kept = { workdir: scratch, sessionsDir: scratch, session: `lap-${++laps}`, budget: { usd: 10_000 } };
  const troupe = await createTroupe({ ...simulator.options, ...kept, maxConcurrent: slots });
  try {
    await troupe.spawn().send("Start the threads.");
    let lowest = slots === "auto" ? Infinity : slots;
    troupe.events$.subscribe((event) => {
      if (event.type === "gate-limit") lowest = Math.min(lowest, event.limit);
    });
    measuring = true;
    const startedAt = performance.now();
    const items = Array.from({ length: requests }, (_, index) => index);
    for await (const outcome of troupe.spawn().map(items, String)) if (!outcome.ok) throw outcome.error;
    const seconds = (performance.now() - startedAt) / 1000;
    const sent = simulator.bill().requests - 1;
    const refused = (sent - requests) / sent;
    const service = limit ? `a limit of ${limit}` : `${overloads * 100}% overloads`;
    console.log(
      `${slots} slots, ${service}: ${seconds.toFixed(2)} s, ${(refused * 100).toFixed(1)}% of ${sent} refused, lowest limit ${lowest}`,
    );
    return { seconds, refused };
  } finally {
    await troupe.close();
    await simulator.close();
  }
}

try {
  for (const slots of [4, 64]) {
    const calm = await lap({ slots, requests: slots * ROUNDS });
    const troubled = await lap({ slots, requests: slots * ROUNDS, overloads: 0.1 });
    target(`time with 10% overloads over time without, at ${slots} slots`, troubled.seconds / calm.seconds, 1.25);
  }
  const limited = { requests: HIDDEN_LIMIT * ROUNDS, limit: HIDDEN_LIMIT };
  const fixed = [await lap({ ...limited, slots: HIDDEN_LIMIT }), await lap({ ...limited, slots: 64 })];
  const auto = await lap({ ...limited, slots: "auto" });
  target(
    "time of auto over that of the best fixed setting",
    auto.seconds / Math.min(...fixed.map(({ seconds }) => seconds)),
    1.15,
  );
  target("share of auto's requests that were refused", auto.refused, 0.03);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
