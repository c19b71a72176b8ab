import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { Link } from "../bus/link.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { workerPath } from "../contracts/package.js";
import type { StoreThread } from "./protocol.js";

let shared: { link: Link<StoreThread>; port: MessagePort } | undefined;
let waiting = 0;

function start(): NonNullable<typeof shared> {
  const { port1: port, port2 } = new MessageChannel();
  const link = new Link<StoreThread>(port, {});
  const worker = new Worker(workerPath("store"), {
    workerData: port2,
    transferList: [port2],
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 3 },
  });
  worker.once("error", (error) => {
    shared = undefined;
    link.close(new TroupeError("storage", `SQLite cannot run: ${messageOf(error)}. Try "npm rebuild better-sqlite3".`));
  });
  worker.unref();
  return { link, port };
}

/** Lets the thread boot while the caller does something else. */
export function startStoreThread(): void {
  if (shared) return;
  shared = start();
  shared.port.unref();
}

/** Calls the process's one SQLite thread, which keeps the process alive only while it has work. */
export async function callStore<Name extends keyof StoreThread>(
  method: Name,
  ...args: Parameters<StoreThread[Name]>
): Promise<ReturnType<StoreThread[Name]>> {
  shared ??= start();
  const { link, port } = shared;
  if (waiting === 0) port.ref();
  waiting += 1;
  try {
    const answer = link.call(method, ...args);
    link.flush();
    return await answer;
  } finally {
    waiting -= 1;
    if (waiting === 0) port.unref();
  }
}
