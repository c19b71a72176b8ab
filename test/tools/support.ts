import { onTestFinished } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { openJob } from "../../src/runtime/job.js";
import { serviceFor } from "../../src/runtime/start.js";
import { Supervisor } from "../../src/supervisor/supervisor.js";
import { ThreadPool } from "../../src/supervisor/thread-pool.js";
import { folder, simulate } from "../support/harness.js";

/** Starting a thread costs more than most tests, so a file's tests share one. It holds no process open. */
const threads = new ThreadPool(settingsSchema.parse({ workers: 1 }));

/** A job whose model follows the script. It closes when the test ends. */
export async function scriptedJob(script, { settings: given = {}, ...options }) {
  const simulator = await simulate(script);
  const settings = settingsSchema.parse({ ...simulator.options, ...given });
  const supervisor = new Supervisor(settings, await serviceFor(settings), threads);
  const events = [];
  supervisor.bus.events$.subscribe((event) => events.push(event));
  const job = await openJob(supervisor, { workdir: folder(), ...options });
  onTestFinished(job.close);
  return { job, events, simulator, workdir: job.scope.workspace.workdir, close: job.close };
}

/** A script that makes whatever call it is sent, and answers with the result. */
export function obeying({ turn, prompt, toolResults: [result] }) {
  return turn === 1
    ? { toolCalls: [JSON.parse(prompt)] }
    : { json: `${result.isError ? "Error: " : ""}${result.text}` };
}

/** Has an agent whose model is `obeying` make a call. It gives the result, with `Error: ` before a failure's. */
export async function callAs(agent, name, args = {}, sendOptions = {}) {
  return JSON.parse((await agent.send(JSON.stringify({ name, args }), sendOptions)).text);
}

/** A job over these files, or in this folder, in which `call` has a new agent make one call. */
export async function toolbox(files, { tools, ...options }) {
  const box = await scriptedJob(obeying, { workdir: typeof files === "string" ? files : folder(files), ...options });
  return { ...box, call: (name, args, sendOptions) => callAs(box.job.spawn({ tools }), name, args, sendOptions) };
}
