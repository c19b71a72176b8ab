// Troupe against the floor in all three wire formats: node bench/floor.mjs [--rounds N] [--format NAME]… [--workload NAME]…
import { parseArgs } from "node:util";
import { FORMATS } from "./race/formats.mjs";
import { race, target } from "./race/track.mjs";

const MOST_CPU = { loop: 1.2, fork: 1.5, paced500: 1.4 };

const { values } = parseArgs({
  options: {
    rounds: { type: "string", default: "3" },
    format: { type: "string", multiple: true, default: Object.keys(FORMATS) },
    workload: { type: "string", multiple: true, default: [...Object.keys(MOST_CPU), "cold"] },
  },
});
for (const format of values.format) {
  const results = await race(["troupe", "floor"], values.workload, Number(values.rounds), format);
  for (const [workload, { troupe, floor }] of Object.entries(results)) {
    if (workload in MOST_CPU)
      target(`${workload} in ${format}, CPU a turn over the floor's`, troupe.cpuMs / floor.cpuMs, MOST_CPU[workload]);
  }
}
