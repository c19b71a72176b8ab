// One life of a process: the real supervisor, gate and journal do a scenario's work while its mishaps strike.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import serve from "../../src/actors/worker.js";
import { settingsSchema } from "../../src/config/settings.js";
import { tool } from "../../src/contracts/tool.js";
import { openService } from "../../src/providers/service.js";
import { openJob } from "../../src/runtime/job.js";
import { Supervisor } from "../../src/supervisor/supervisor.js";
import { ThreadPool } from "../../src/supervisor/thread-pool.js";
import { dice, scenarioOf } from "./scenario.js";

const BRIEF = [
  { role: "user", content: "A brief that is long enough to cache. ".repeat(130) },
  { role: "assistant", parts: [{ type: "text", text: "Read." }], stopReason: "end" },
];

/** Runs the worker's code on this thread, where a death costs no start-up. */
function poolOnThisThread() {
  const ports = [];
  return {
    on() {},
    destroy: async () => ports.map((port) => port.close()),
    run: (port, { signal }) =>
      new Promise((resolve, reject) => {
        ports.push(port);
        serve(port).then(resolve);
        signal.addEventListener("abort", () => {
          reject(signal.reason);
          port.close();
        });
      }),
  };
}

function toolsFor(note, upTo) {
  const args = z.object({ reply: z.string() });
  const child = ({ reply }, { spawn }) => spawn({ prompt: `child-${reply} change`, fork: reply.length % 2 === 0 });
  const change = ({ reply }) => {
    note({ type: "changed", reply });
    return sleep(upTo(8));
  };
  return [
    tool("look", "", args, () => sleep(upTo(8)), { readOnly: true }),
    tool("change", "", args, change),
    tool("delegate", "", args, async (...call) => (await child(...call)).text, { readOnly: true }),
    tool("abandon", "", args, (...call) => Promise.race([child(...call).catch(() => {}), sleep(upTo(8))])),
  ];
}

/** `note` is told all that the checks need. `real` uses real threads, and ends a life by SIGKILL. */
export async function live({ seed, life, options, sessionsDir, real }, note) {
  const { slots, usd, roots, lives } = scenarioOf(seed);
  const { upTo, pick } = dice(seed + life);
  const settings = settingsSchema.parse({ ...options, sessionsDir, maxConcurrent: slots, maxTokens: 400, workers: 2 });
  const threads = new ThreadPool(settings, real ? undefined : poolOnThisThread);
  const supervisor = new Supervisor(settings, await openService(settings), threads);
  const job = await openJob(supervisor, { workdir: sessionsDir, session: "work", budget: { usd } });
  const [agents, cancels] = [[], []];
  let ending: Promise<void> | undefined;
  const strike = {
    cancel: () => pick(cancels)?.abort(),
    stop: () => pick(agents)?.stop(),
    end() {
      if (real) process.kill(process.pid, "SIGKILL");
      ending ??= job.close();
    },
    "kill-thread"() {
      const { thread, release } = threads.shared();
      thread.kill("bad luck");
      release();
    },
  };

  const texts = new Map();
  let seen = 0;
  supervisor.bus.events$.subscribe(({ type, agentId, runId, parentId, delta, kind, message }) => {
    note({ type, agentId, runId, parentId, kind, message, inFlight: supervisor.defaultLane.gate.inFlight });
    if (type === "turn-start") texts.set(runId, "");
    if (type === "text-delta") texts.set(runId, texts.get(runId) + delta);
    // A reply that arrives as its run is cancelled is kept, but its text is no longer shown.
    if (type === "turn-done" && texts.get(runId)) {
      const reply = texts.get(runId);
      note({ type: "held", reply });
      job.scope.journal.durable().then(() => note({ type: "stored", reply }));
    }
    for (const { afterEvents, what } of lives[life])
      if (afterEvents === seen) setImmediate(() => ending ?? strike[what]());
    seen += 1;
  });

  const send = (agent, prompt) => {
    const cancel = new AbortController();
    agents.push(agent);
    cancels.push(cancel);
    return agent.send(prompt, { key: prompt, signal: cancel.signal }).catch(() => {});
  };
  const tools = toolsFor(note, upTo);
  await Promise.all(
    roots.map(async ({ id, prompts, forks }) => {
      const root = job.spawn({ id, tools, history: BRIEF });
      const runs = prompts.map((prompt) => send(root, prompt));
      await runs[0];
      await Promise.all([...runs, ...forks.map((prompt, n) => send(root.fork({ id: `${id}-fork${n}` }), prompt))]);
    }),
  );
  ending ??= job.close();
  await ending;
  const { open, reserved } = job.scope.account;
  note({ type: "closed", left: [supervisor.defaultLane.gate.inFlight, open, reserved.usd, reserved.tokens] });
  await supervisor.close();
}
