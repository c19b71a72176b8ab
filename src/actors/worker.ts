// The entry file of an engine thread. One piscina task lasts while the thread has work, and hosts many actors.
import { setMaxListeners } from "node:events";
import type { MessagePort } from "node:worker_threads";
import { Link } from "../bus/link.js";
import { every, systemClock } from "../contracts/clock.js";
import { TroupeError } from "../contracts/errors.js";
import { runsUsersCode } from "../contracts/module.js";
import "../providers/dispatcher.js";
import { type ActorWorld, driverFor, runActor } from "./engine-actor.js";
import { HEARTBEAT_MS, type SupervisorSide, type WorkerSide } from "./protocol.js";

const REAL_WORLD: ActorWorld = { clock: systemClock, driverFor, runsUsersCode };

export default function serve(port: MessagePort, world: ActorWorld = REAL_WORLD): Promise<void> {
  const { clock } = world;
  const running = new Map<number, AbortController>();

  async function cancellable<T>(id: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    running.set(id, controller);
    try {
      return await work(controller.signal);
    } finally {
      running.delete(id);
    }
  }

  return new Promise((resolve, reject) => {
    const side: WorkerSide = {
      activate: (id, activation) => cancellable(id, (signal) => runActor(link, id, activation, world, signal)),
      execute: (id, request) =>
        cancellable(id, async (signal) => {
          setMaxListeners(0, signal);
          const { runWorkerTool } = await import("./worker-tool.js");
          return runWorkerTool(link, id, request, signal);
        }),
      cancel: (id) => running.get(id)?.abort(new TroupeError("cancelled", "The run was cancelled.")),
      retire() {
        const retired = new TroupeError("cancelled", "The thread has retired.");
        heartbeat.cancel();
        link.close(retired);
        for (const controller of running.values()) controller.abort(retired);
        resolve();
      },
    };
    const link = new Link<SupervisorSide>(port, side, reject, clock);
    const heartbeat = every(clock, HEARTBEAT_MS, () => link.tell("heartbeat"));
    link.tell("heartbeat");
    port.once("close", side.retire);
  });
}
