// Runs laps, interleaved, against one server, and gives each figure's median.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function startServer() {
  const child = fork(new URL("server.mjs", import.meta.url), { execArgv: [] });
  const [{ port }] = await once(child, "message");
  return {
    urlFor: (workload) => `http://127.0.0.1:${port}/${workload}/v1`,
    /** Since it was last asked. */
    async requests() {
      child.send("count");
      return (await once(child, "message"))[0].requests;
    },
    close: () => child.disconnect(),
  };
}

async function lap(server, contestant, workload, format) {
  const home = mkdtempSync(join(tmpdir(), "troupe-race-"));
  const child = fork(new URL("lap.mjs", import.meta.url), [contestant, workload, server.urlFor(workload), format], {
    env: { HOME: home },
  });
  let figures;
  child.on("message", (message) => {
    figures = message;
  });
  await once(child, "close");
  rmSync(home, { recursive: true });
  if (!figures) throw new Error(`${contestant} failed on ${workload}.`);
  const requests = await server.requests();
  if (requests !== figures.requests) throw new Error(`${contestant} sent ${requests} of ${figures.requests} requests.`);
  return figures;
}

const rotated = (names, by) => names.map((_, index) => names[(index + by) % names.length]);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Gives `results[workload][contestant]`, and prints a table for each workload. */
export async function race(contestants, workloads, rounds, format = "chat") {
  const server = await startServer();
  const results = {};
  try {
    for (const workload of workloads) {
      const laps = Object.fromEntries(contestants.map((name) => [name, []]));
      for (let round = 0; round < rounds; round++)
        for (const name of rotated(contestants, round)) laps[name].push(await lap(server, name, workload, format));
      const medians = (list) =>
        ["cpuMs", "wallMs", "lagMs", "worstLagMs", "peakMb"].map((key) => [
          key,
          Number(median(list.map((one) => one[key])).toFixed(2)),
        ]);
      results[workload] = Object.fromEntries(
        contestants.map((name) => [name, Object.fromEntries(medians(laps[name]))]),
      );
      console.log(`\n${workload} in ${format}, median of ${rounds}, on Node ${process.versions.node}`);
      console.table(results[workload]);
    }
  } finally {
    server.close();
  }
  return results;
}

/** Prints a ratio beside the most that it may be. A miss fails the process. */
export function target(what, ratio, most) {
  console.log(`${ratio <= most ? "holds " : "MISSED"}  ${what}: ${ratio.toFixed(3)} (at most ${most.toFixed(3)})`);
  if (!(ratio <= most)) process.exitCode = 1;
}
