// The real supervisor, actors, gates and SQLite journal on one thread, with every delay between them left to the seed.
import { EventEmitter } from "node:events";
import serve from "../../src/actors/worker.js";
import { Bus } from "../../src/bus/bus.js";
import { deferred } from "../../src/contracts/async.js";
import { sqlite } from "../../src/store/sqlite.js";
import { Store } from "../../src/store/store.js";
import { Account } from "../../src/supervisor/account.js";
import { Agent } from "../../src/supervisor/agent.js";
import { AgentRegistry } from "../../src/supervisor/agent-registry.js";
import { Journal } from "../../src/supervisor/journal.js";
import { Supervisor } from "../../src/supervisor/supervisor.js";
import { ThreadPool } from "../../src/supervisor/thread-pool.js";
import { inOrder } from "./virtual-time.js";

let disks = 0;

/** A database in memory, which outlasts the processes that open it. */
export function simulatedDisk() {
  const handle = -++disks;
  let lastStep = sqlite.open(handle, ":memory:", "write");
  return {
    call(method, _handle, ...args) {
      if (method === "open" || method === "close") return lastStep;
      if (method === "write") lastStep = args[0].findLast(([op]) => op === "step")?.[1] ?? lastStep;
      return sqlite[method](handle, ...args);
    },
    close: () => sqlite.close(handle),
  };
}

/** As with a real channel, what was sent before it closed still arrives. */
function channel(clock) {
  const ports = [new EventEmitter(), new EventEmitter()];
  let open = true;
  const senders = ports.map(() => inOrder(clock, 1));
  for (const [side, port] of ports.entries()) {
    port.postMessage = (message) => {
      const copy = open && structuredClone(message);
      if (open) senders[side](() => ports[1 - side].emit("message", copy));
    };
    port.close = () => {
      if (open) for (const [from, send] of senders.entries()) send(() => ports[1 - from].emit("close"));
      open = false;
    };
  }
  return ports;
}

function threadsOn(time, isDead, driverOn, ports) {
  const stops = [];
  return {
    start(signal) {
      let stopped = false;
      const clock = time.clock(() => stopped || isDead());
      const [port, far] = channel(time.clock(isDead));
      const ended = deferred();
      ports.push(port, far);
      const stop = (reason) => {
        stopped = true;
        far.close();
        ended.reject(reason);
      };
      stops.push(stop);
      signal.addEventListener("abort", () => stop(signal.reason));
      serve(far, { clock, driverFor: async () => driverOn(clock), runsUsersCode: () => false }).then(
        ended.resolve,
        stop,
      );
      return { port, ended: ended.promise };
    },
    onBootError() {},
    async close() {
      for (const stop of stops) stop(new Error("The pool has closed."));
    },
  };
}

/** What `live` needs of a process. `killed` resolves once it has been killed, after which nothing in it runs. */
export function simulatedProcess(time, disk, [first, second]) {
  const killed = deferred();
  const ports = [];
  let dead = false;
  const isDead = () => dead;
  const clock = time.clock(isDead);
  const [toDisk, fromDisk] = [inOrder(clock, 2), inOrder(clock, 1)];
  const call = (...args) =>
    new Promise((resolve) =>
      toDisk(() => {
        const value = disk.call(...args);
        fromDisk(() => resolve(value));
      }),
    );

  async function open(settings, budget) {
    const threads = new ThreadPool(settings, () => threadsOn(time, isDead, first.driverOn, ports), clock);
    const openNamed = async () => second.open(clock);
    const supervisor = new Supervisor(settings, first.open(clock), threads, { clock, openNamed });
    const store = await Store.open("journal", "write", undefined, { call, clock });
    const journal = await Journal.open(store);
    const account = new Account("job", budget, undefined, journal, clock);
    const scope = { shared: supervisor, guard: { authorize() {} }, account, bus: new Bus(supervisor.bus), journal };
    const agents = new AgentRegistry(scope);
    const close = () => agents.close().then(() => store.close());
    return { supervisor, job: { scope, spawn: (options) => Agent.spawn(agents, options), close } };
  }

  function kill() {
    dead = true;
    killed.resolve();
  }

  /** The system closes what a process leaves open. */
  function dispose() {
    kill();
    for (const port of ports) port.emit("close");
  }
  return { dispose, options: { services: { second: { provider: "ollama" } } }, open, kill, killed: killed.promise };
}
