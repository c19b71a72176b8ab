// Plays a seed's lives in virtual time, against two services and one journal. The same seed gives the same log.
import { judge } from "./guarantees.js";
import { live } from "./life.js";
import { dice, modelsOf, scenarioOf } from "./scenario.js";
import { simulatedDisk, simulatedProcess } from "./simulated-process.js";
import { simulatedService } from "./simulated-service.js";
import { VirtualTime } from "./virtual-time.js";

const PATIENCE_MS = 900_000;

export async function play(seed: number) {
  const scenario = scenarioOf(seed);
  const time = new VirtualTime(dice(seed ^ 0x5eed).next);
  const log = [];
  let life = 0;
  const note = (entry) => log.push({ ...entry, life, at: time.now });
  const services = modelsOf(seed, note).map((model, lane) => simulatedService(model, lane === 1));
  const disk = simulatedDisk();

  const lived = (async () => {
    for (; life < scenario.lives.length; life++) {
      const process = simulatedProcess(time, disk, services);
      await Promise.race([live({ seed, life }, process, note), process.killed]);
      process.dispose();
    }
  })();
  const hung = !(await time.run(lived, PATIENCE_MS));
  disk.close();
  return judge(seed, { scenario, log, hung, bills: services.map(({ bill }) => bill) });
}

/** Also counts what happened, by type. It stops early at the first break that passes `stopAt`. */
export async function playAll(first: number, count: number, { playOne = play, stopAt = (_break) => false } = {}) {
  const [broken, happened] = [[], {}];
  for (let seed = first; seed < first + count && !broken.some(stopAt); seed++) {
    const result = await playOne(seed);
    broken.push(...result.broken);
    for (const { type, kind = type } of result.log) happened[kind] = (happened[kind] ?? 0) + 1;
  }
  return { broken, happened };
}

export function report(what: string, { broken, happened }) {
  console.log(`${what}: ${broken.length} broken`, JSON.stringify(happened), ...broken.slice(0, 10));
  if (broken.length > 0) process.exitCode = 1;
}
