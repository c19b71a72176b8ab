// The race: node race.mjs [--rounds N] [--workload NAME]… [--framework NAME]…
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { race, target } from "./race/track.mjs";

const LAG = ["lagMs", "the best framework's", 1 / 20];
const TARGETS = {
  loop: [["cpuMs", "the best framework's", 1 / 4.5], LAG],
  fork: [["cpuMs", "the best framework's", 1 / 6], ["peakMb", "the best framework's", 0.4], LAG],
  paced500: [["wallMs", "the floor's", 1.1], LAG],
  paced1000: [["wallMs", "the floor's", 1.25], LAG],
  cold: [["wallMs", "the best framework's", 0.8]],
};

const { values } = parseArgs({
  options: {
    rounds: { type: "string", default: "3" },
    workload: { type: "string", multiple: true, default: Object.keys(TARGETS) },
    framework: { type: "string", multiple: true, default: ["pi", "vercel-ai", "openai-agents", "langgraph"] },
  },
});
if (Number.parseInt(process.versions.node, 10) < 22) throw new Error("The other frameworks need Node 22 or later.");
const manifest = (folder) => JSON.parse(readFileSync(new URL(`${folder}/package.json`, import.meta.url), "utf8"));
for (const name of Object.keys(manifest(".").dependencies)) console.log(name, manifest(`node_modules/${name}`).version);
const results = await race(["troupe", ...values.framework, "floor"], values.workload, Number(values.rounds));

for (const [workload, figures] of Object.entries(results)) {
  for (const [key, whose, most] of TARGETS[workload]) {
    const rivals = whose === "the floor's" ? ["floor"] : values.framework;
    const best = Math.min(...rivals.map((name) => figures[name][key]));
    target(`${workload}, ${key} over ${whose}`, figures.troupe[key] / best, most);
  }
}
