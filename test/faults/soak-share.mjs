// One core's share of the soak: node soak-share.mjs BUNDLE FIRST COUNT. It fails if a guarantee breaks or the heap grows.
import { setTimeout as sleep } from "node:timers/promises";

/** The heap may grow by this much between the first fifth of the seeds and the last. */
const MOST_GROWTH_MB = 3;

/** Some objects are freed only after a finalizer has run, and so take more than one collection. */
async function liveHeapMb() {
  for (let round = 0; round < 3; round++) {
    globalThis.gc();
    await sleep(20);
  }
  return process.memoryUsage().heapUsed / 2 ** 20;
}

const [bundle, first, count] = process.argv.slice(2);
const { playAll, report } = await import(bundle);
const end = Number(first) + Number(count);
const fifth = Math.ceil(Number(count) / 5);
const heaps = [];
for (let from = Number(first); from < end; from += fifth) {
  const seeds = Math.min(fifth, end - from);
  const startedAt = performance.now();
  const results = await playAll(from, seeds);
  const eachMs = (performance.now() - startedAt) / seeds;
  heaps.push(await liveHeapMb());
  report(`${seeds} seeds from ${from}, ${eachMs.toFixed(1)} ms each, heap ${heaps.at(-1).toFixed(1)} MB`, results);
}
if (heaps.at(-1) - heaps[0] > MOST_GROWTH_MB) {
  console.log(`LEAK: the heap grew by more than ${MOST_GROWTH_MB} MB.`);
  process.exitCode = 1;
}
