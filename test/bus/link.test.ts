import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MessageChannel } from "node:worker_threads";
import { expect, test, vi } from "vitest";
import { Link } from "../../src/bus/link.js";

function linked(far: object, onFault = () => {}) {
  const { port1, port2 } = new MessageChannel();
  new Link(port2, far, onFault);
  return { link: new Link(port1, {}, onFault), port: port2 };
}

test("a value that cannot cross fails its own call, and no other of that tick", async () => {
  const { link, port } = linked({ echo: (value) => value });
  const calls = await Promise.allSettled([1, () => {}, 3].map((value) => link.call("echo", value)));
  expect(calls.map(({ value, reason }) => value ?? reason.kind)).toEqual([1, "config", 3]);
  port.close();
});

test("what goes wrong with a call that nobody waits for is reported, with its arguments", async () => {
  const faults = [];
  const far = { throws: () => JSON.parse("{"), rejects: async () => JSON.parse("{"), echo: (value) => value };
  const { link, port } = linked(far, (error, [id]) => faults.push([id, error.name]));
  link.tell("throws", 1);
  link.tell("rejects", 2);
  link.tell("echo", 3, () => {});
  await vi.waitUntil(() => faults.length === 3);
  expect(faults.sort()).toEqual([
    [1, "SyntaxError"],
    [2, "SyntaxError"],
    [3, "DataCloneError"],
  ]);
  port.close();
});

test("what is told later arrives in its order, with the next call or else by itself", async () => {
  const heard = [];
  const { link, port } = linked({ hear: (word) => void heard.push(word) });
  link.tellLater("hear", "first");
  await link.call("hear", "second");
  expect(heard).toEqual(["first", "second"]);
  link.tellLater("hear", "alone");
  await vi.waitUntil(() => heard.at(-1) === "alone");
  port.close();
});

test("nothing holds a link once its port has closed", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const held = await (async () => {
    const { link, port } = linked({ echo: (value) => value });
    await link.call("echo", 1);
    port.close();
    return new WeakRef(link);
  })();
  await vi.waitFor(
    () => {
      collectGarbage();
      expect(held.deref() === undefined).toBe(true);
    },
    { timeout: 20_000 },
  );
});
