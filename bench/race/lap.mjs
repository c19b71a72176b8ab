// One contestant on one workload, in a fresh process. A contestant gives `run(prompt)`, the text of all its deltas.
import { historyOf, promptOf, textOf, WORKLOADS } from "./workloads.mjs";

const WARM_UP_AGENTS = 64;
const LAG_TICK_MS = 1;

const [name, workloadName, baseUrl, format] = process.argv.slice(2);
const workload = WORKLOADS[workloadName];
const { default: setUp } = await import(`./contestants/${name}.mjs`);
const contestant = await setUp({
  ...workload,
  format,
  baseUrl,
  history: historyOf(workload),
  useTool: workload.turns > 1,
});

async function runAll(agents) {
  const texts = [];
  let next = 0;
  const runSome = async () => {
    for (let agent = next++; agent < agents; agent = next++) texts[agent] = await contestant.run(promptOf(agent));
  };
  await Promise.all(Array.from({ length: workload.atOnce }, runSome));
  return texts;
}

const warmUp = workload.cold ? 0 : WARM_UP_AGENTS;
await runAll(warmUp);

const { monitorEventLoopDelay } = process.getBuiltinModule("node:perf_hooks");
const lag = monitorEventLoopDelay({ resolution: LAG_TICK_MS });
lag.enable();
const [cpuBefore, startMs] = [process.cpuUsage(), performance.now()];
const texts = await runAll(workload.agents);
const [{ user, system }, endMs] = [process.cpuUsage(cpuBefore), performance.now()];
lag.disable();
const peakMb = process.resourceUsage().maxRSS / 1024;
await contestant.close?.();

const wrong = texts.findIndex((text, agent) => text !== textOf(workload, agent));
if (wrong >= 0) throw new Error(`${name} gave agent ${wrong} the wrong text: ${texts[wrong].slice(0, 200)}`);
const figures = {
  requests: (warmUp + workload.agents) * workload.turns,
  cpuMs: (user + system) / 1000 / (workload.agents * workload.turns),
  wallMs: workload.cold ? endMs : endMs - startMs,
  lagMs: Math.max(0, lag.percentile(99) / 1e6 - LAG_TICK_MS),
  worstLagMs: lag.max / 1e6,
  peakMb,
};
process.send(figures, () => process.exit());
