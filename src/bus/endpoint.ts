import type { MessagePort } from "node:worker_threads";
import type { Endpoint } from "comlink";

const MAX_HELD_ANSWERS = 64;

/**
 * A port for Comlink calls whose answers nobody waits for. Waking a thread costs more than the rest of a call, so each
 * answer is held until a call goes the same way.
 */
export function batchingEndpoint(port: MessagePort): Endpoint {
  const listeners: Listener[] = [];
  let held: unknown[] = [];
  port.on("message", (messages: unknown[]) => {
    for (const data of messages) for (const listener of listeners) listener({ data });
  });
  // Comlink holds an endpoint until its proxy is collected, and a listener that leads to the proxy would prevent that.
  port.once("close", () => listeners.splice(0));
  return {
    postMessage(message: { type: string }) {
      const isAnswer = message.type === "RAW";
      if (isAnswer && held.length < MAX_HELD_ANSWERS) {
        held.push(message);
        return;
      }
      port.postMessage([...held, message]);
      held = [];
    },
    addEventListener: (_type, listener) => void listeners.push(listener as unknown as Listener),
    removeEventListener() {},
  };
}

type Listener = (event: { data: unknown }) => void;
