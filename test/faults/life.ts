// One life of a process: the real supervisor, gate and journal do a scenario's work while its mishaps strike.
import { z } from "zod";
import { settingsSchema } from "../../src/config/settings.js";
import { tool } from "../../src/contracts/tool.js";
import { dice, SERVICES, scenarioOf } from "./scenario.js";

const BRIEF = [
  { role: "user", content: "A brief that is long enough to cache. ".repeat(130) },
  { role: "assistant", parts: [{ type: "text", text: "Read." }], stopReason: "end" },
];

const ARGS = z.object({ reply: z.string() });

function toolsFor(note, pause) {
  const child = ({ reply }, { spawn }) => spawn({ prompt: `child-${reply} change`, fork: reply.length % 2 === 0 });
  const change = ({ reply }) => {
    note({ type: "changed", reply });
    return pause();
  };
  return [
    tool("look", "", ARGS, () => pause(), { readOnly: true }),
    tool("change", "", ARGS, change),
    tool("delegate", "", ARGS, async (...call) => (await child(...call)).text, { readOnly: true }),
    tool("abandon", "", ARGS, (...call) => Promise.race([child(...call).catch(() => {}), pause()])),
  ];
}

/** `note` is told all that the checks need. A process that has no `kill` is closed instead. */
export async function live({ seed, life }, { options, open, kill }, note) {
  const { slots, usd, roots, lives } = scenarioOf(seed);
  const { upTo, pick } = dice(seed + life);
  const services = { second: { ...options.services.second, maxConcurrent: slots[1] } };
  const settings = settingsSchema.parse({ ...options, services, maxConcurrent: slots[0], maxTokens: 400, workers: 2 });
  const { supervisor, job } = await open(settings, { usd });
  const { clock, threads } = supervisor;
  const lanes = await Promise.all(SERVICES.map((name) => supervisor.lane(name)));
  const inFlight = () => lanes.map(({ gate }) => gate.inFlight);
  const [agents, cancels] = [[], []];
  let ending: Promise<void> | undefined;
  const strike = {
    cancel: () => pick(cancels)?.abort(),
    stop: () => pick(agents)?.stop(),
    close() {
      ending ??= job.close();
    },
    kill() {
      if (!kill) return strike.close();
      note({ type: "killed" });
      kill();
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
    note({ type, agentId, runId, parentId, kind, message, inFlight: inFlight() });
    if (type === "turn-start") texts.set(runId, "");
    if (type === "text-delta") texts.set(runId, texts.get(runId) + delta);
    // A reply that arrives as its run is cancelled is kept, but its text is no longer shown.
    if (type === "turn-done" && texts.get(runId)) {
      const reply = texts.get(runId);
      note({ type: "held", reply });
      job.scope.journal.durable().then(() => note({ type: "stored", reply }));
    }
    for (const { afterEvents, what } of lives[life])
      if (afterEvents === seen) clock.soon(() => ending ?? strike[what]());
    seen += 1;
  });

  const send = (agent, prompt) => {
    const cancel = new AbortController();
    agents.push(agent);
    cancels.push(cancel);
    return agent.send(prompt, { key: prompt, signal: cancel.signal }).catch(() => {});
  };
  const tools = toolsFor(note, () => new Promise((resolve) => clock.after(upTo(8), resolve)));
  await Promise.all(
    roots.map(async ({ id, service, prompts, forks }) => {
      const root = job.spawn({ id, service, tools, history: BRIEF });
      const runs = prompts.map((prompt) => send(root, prompt));
      await runs[0];
      const branches = forks.map(({ prompt, service }, n) =>
        send(root.fork({ id: `${id}-fork${n}`, service }), prompt),
      );
      await Promise.all([...runs, ...branches]);
    }),
  );
  ending ??= job.close();
  await ending;
  const { open: attempts, reserved } = job.scope.account;
  note({ type: "closed", left: [...inFlight(), attempts, reserved.usd, reserved.tokens] });
  await supervisor.close();
}
