// Workers and coordinators in this process, on a real Redis.
import { Queue } from "bullmq";
import { expect, onTestFinished } from "vitest";
import { parseAddress } from "../../src/cluster/address.js";
import { shareable } from "../../src/cluster/performer.js";
import { KEYS } from "../../src/cluster/protocol.js";
import { listWorkers, queueOf } from "../../src/cluster/roster.js";
import { deferred } from "../../src/contracts/async.js";
import { TroupeError } from "../../src/contracts/errors.js";
import { totalTokens } from "../../src/contracts/usage.js";
import { barrier, ending, simulate } from "../support/harness.js";
import { coordinator, redisServer, redisTest as test, traffic, until, worker } from "./support.js";

const BRIEFING = [
  { role: "user", content: `landmark ${"A long briefing. ".repeat(2000)}` },
  { role: "assistant", parts: [{ type: "text", text: "Read." }], stopReason: "end" },
];

async function queueAt({ client }) {
  const [{ profile }] = await listWorkers(client);
  const queue = new Queue(queueOf(profile), { connection: client, prefix: KEYS.queues }).on("error", () => {});
  onTestFinished(() => queue.close());
  return queue;
}

/** A model that echoes once `release` is called. */
async function stalling() {
  const go = deferred();
  const simulator = await simulate(({ prompt }) => go.promise.then(() => prompt));
  onTestFinished(go.resolve);
  return { simulator, release: go.resolve };
}

test.each(["anthropic", "responses"])(
  "over %s, a prefix enters Redis once and stays warm, and no key, endpoint or job is left there",
  async (format) => {
    const together = barrier(4);
    const respond = async ({ prompt }) => {
      if (prompt.startsWith("branch") && prompt !== "branch 0") await together();
      return { thinking: "Hm.", text: prompt.startsWith("branch") ? `${prompt} é\u2028` : "Read." };
    };
    const [redis, simulator] = await Promise.all([redisServer(), simulate({ format, respond })]);
    const commands = await traffic(redis);
    await Promise.all([1, 2].map(() => worker(redis, simulator, { maxConcurrent: 2 })));
    const { job, close, spent } = await coordinator(redis);
    const parent = job.spawn({ history: BRIEFING });
    const prompts = Array.from({ length: 9 }, (_, index) => `branch ${index}`);
    const results = await Promise.all(prompts.map((prompt) => parent.fork().send(prompt)));

    expect(results.map(({ text }) => text)).toEqual(prompts.map((prompt) => `${prompt} é\u2028`));
    expect(simulator.requests.filter(({ usage }) => usage.cacheReadTokens > 0)).toHaveLength(8);
    expect(spent().usd).toBeCloseTo(simulator.bill().costUsd, 9);
    await close();
    await until(async () => (await redis.leftovers()).length === 0);
    expect(commands.filter((command) => command.includes("landmark"))).toHaveLength(1);
    expect(commands.filter((command) => command.startsWith("get troupe:prefix"))).toHaveLength(2);
    for (const secret of [simulator.options.llmApiKey, new URL(simulator.url).host])
      expect(commands.filter((command) => command.includes(secret))).toEqual([]);
  },
);

test("followers go as soon as the leader's reply has begun on its worker", async () => {
  const script = { respond: () => "ok", faults: [{ type: "stall" }] };
  const [redis, simulator] = await Promise.all([redisServer(), simulate(script)]);
  await worker(redis, simulator);
  const parent = (await coordinator(redis)).job.spawn({ history: BRIEFING });
  void ending(parent.fork().send("leader"));
  await until(() => simulator.requests.length === 1);
  expect((await parent.fork().send("follower")).usage.cacheReadTokens).toBeGreaterThan(0);
});

test("a worker takes no more than its slots, the coordinator's limit holds over all, and starving is said", async () => {
  const [redis, first, second] = await Promise.all([redisServer(), stalling(), stalling()]);
  await worker(redis, first.simulator, { maxConcurrent: 2 });
  const { ask, notices, supervisor } = await coordinator(redis, { maxConcurrent: 5 });
  const queue = await queueAt(redis);
  const answers = Promise.all(Array.from({ length: 9 }, (_, index) => ask(`task ${index}`)));
  await until(async () => first.simulator.requests.length === 2 && (await queue.getWaitingCount()) === 2);
  expect(supervisor.defaultLane.gate.inFlight).toBe(4);

  await worker(redis, second.simulator, { maxConcurrent: 8 });
  await until(() => notices.some((notice) => notice.includes("Give --max-concurrent 10")));
  await until(() => second.simulator.requests.length >= 3);
  expect([first, second].map(({ simulator }) => simulator.requests.length)).toEqual([2, 3]);
  first.release();
  second.release();
  expect(await answers).toHaveLength(9);
});

test("a cancel reaches the worker's request, and takes a waiting job off the queue", async () => {
  const hungUp = deferred();
  const respond = (_, { signal }) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve(hungUp.resolve() ?? "late")));
  const [redis, simulator] = await Promise.all([redisServer(), simulate(respond)]);
  await worker(redis, simulator, { maxConcurrent: 1 });
  const [{ ask }, queue] = await Promise.all([coordinator(redis), queueAt(redis)]);
  const [running, waiting] = [new AbortController(), new AbortController()];
  const runs = [ending(ask("running", { signal: running.signal }))];
  await until(() => simulator.requests.length === 1);
  runs.push(ending(ask("waiting", { signal: waiting.signal })));
  await until(async () => (await queue.getWaitingCount()) === 1);
  waiting.abort();
  await until(async () => (await queue.getWaitingCount()) === 0);
  running.abort();

  await hungUp.promise;
  expect(await Promise.all(runs)).toEqual(["cancelled", "cancelled"]);
  expect(simulator.requests).toHaveLength(1);
});

test("jobs that Redis brings back from an old snapshot, and a dead coordinator's, are not bought again", async () => {
  const [redis, { simulator, release }] = await Promise.all([redisServer(), stalling()]);
  await worker(redis, simulator, { maxConcurrent: 2 });
  const [{ ask, spent }, queue] = await Promise.all([coordinator(redis), queueAt(redis)]);
  const answers = Promise.all(["a", "b", "c", "d"].map((prompt) => ask(prompt)));
  await until(async () => simulator.requests.length === 2 && (await queue.getWaitingCount()) === 2);
  const [{ data }] = await queue.getWaiting();
  await queue.add("request", { ...data, coordinator: "dead" }, { removeOnComplete: true });
  await queue.add("request", data, { jobId: "never-admitted", removeOnComplete: true });
  await queue.add("request", "not a job", { removeOnComplete: true });
  await redis.client.save();
  release();
  expect((await answers).map(({ text }) => text)).toEqual(["a", "b", "c", "d"]);

  await redis.kill();
  await redis.start();
  expect((await ask("e")).text).toBe("e");
  await until(async () => (await queue.getWaitingCount()) === 0);
  expect(simulator.requests.map(({ prompt }) => prompt).sort()).toEqual(["a", "b", "c", "d", "e"]);
  expect(spent().tokens).toBe(totalTokens(spent().usage));
});

test("a cap that binds holds over all workers, through a restart of Redis", async () => {
  const restarted = deferred();
  const respond = ({ maxTokens }) => restarted.promise.then(() => ({ text: ["word".repeat(maxTokens - 10)] }));
  const [redis, simulator] = await Promise.all([redisServer(), simulate(respond)]);
  await Promise.all([1, 2, 3].map(() => worker(redis, simulator, { maxConcurrent: 2 })));
  const { job } = await coordinator(redis, { maxConcurrent: 12, maxTokens: 1000 });
  const parent = job.spawn({ budget: { usd: 1 } });
  const endings = Promise.all(Array.from({ length: 100 }, (_, index) => ending(parent.fork().send(`task ${index}`))));
  await until(() => simulator.requests.length === 6);
  await redis.kill();
  await redis.start();
  restarted.resolve();

  expect(new Set(await endings)).toEqual(new Set(["done", "budget"]));
  expect((await endings).filter((kind) => kind === "done")).toHaveLength(simulator.requests.length);
  expect(simulator.bill().costUsd).toBeLessThanOrEqual(1);
  expect(simulator.bill().costUsd).toBeGreaterThan(0.85);
});

test("a damaged prefix is not sent, and a message that is no report is ignored", async () => {
  const [redis, { simulator, release }] = await Promise.all([redisServer(), stalling()]);
  await worker(redis, simulator, { maxConcurrent: 1 });
  const [{ ask, job }, queue] = await Promise.all([coordinator(redis), queueAt(redis)]);
  const first = ask("first");
  await until(() => simulator.requests.length === 1);
  const second = job.spawn({ system: "Another frame." }).send("second");
  const { data } = await until(async () => (await queue.getWaiting())[0]);
  await redis.client.set(KEYS.prefix(data.coordinator, data.work.prefix[0]), "{}\n");
  for (const channel of await redis.client.pubsub("CHANNELS"))
    for (const text of ["", "{", '{"statuses":7}']) await redis.client.publish(channel, text);
  release();

  await expect(second).rejects.toThrow("damaged in Redis");
  expect([(await first).text, simulator.requests.length]).toEqual(["first", 1]);
});

test("when Redis stays away, the run says so and ends, with what was under way charged in full", async () => {
  const [redis, { simulator }] = await Promise.all([redisServer(), stalling()]);
  await worker(redis, simulator);
  const { ask, spent } = await coordinator(redis, { clusterWaitSec: 0 });
  const answer = ask("under way");
  await until(() => simulator.requests.length === 1);
  await redis.kill();
  await expect(answer).rejects.toThrow(/Redis at .* does not answer/);
  expect(spent().tokens).toBeGreaterThan(simulator.requests[0].maxTokens);
});

test("a Redis that is full is named as the cause, and nothing is charged", async () => {
  const [redis, simulator] = await Promise.all([redisServer(), simulate(() => "ok")]);
  await worker(redis, simulator);
  const { ask, spent } = await coordinator(redis, { maxRetries: 0 });
  await redis.client.config("SET", "maxmemory", "1");
  await expect(ask("first")).rejects.toThrow("Redis refused a request: OOM");
  expect(spent().tokens).toBe(0);
  await redis.client.config("SET", "maxmemory", "0");
  expect((await ask("second")).text).toBe("ok");
});

test("a worker with a bad key or no service hands its requests on at no cost, and tells Redis neither", async () => {
  const refusing = { respond: () => "never", faults: () => ({ type: "auth" }) };
  const [redis, good, locked, gone] = await Promise.all([redisServer(), stalling(), simulate(refusing), stalling()]);
  const commands = await traffic(redis);
  const [, ...faulty] = await Promise.all(
    [good.simulator, locked, gone.simulator].map((simulator) => worker(redis, simulator, { maxConcurrent: 1 })),
  );
  await gone.simulator.close();
  const { ask, notices, spent } = await coordinator(redis, { maxRetries: 0 });
  const answers = Promise.all(["a", "b", "c", "d"].map((prompt) => ask(prompt)));
  await until(() => notices.filter((notice) => notice.includes("The other workers take its requests")).length === 2);
  good.release();

  expect((await answers).map(({ text }) => text)).toEqual(["a", "b", "c", "d"]);
  expect(spent().usd).toBeCloseTo(good.simulator.bill().costUsd, 9);
  expect(faulty[1].log[0]).toContain(gone.simulator.url);
  expect(commands.filter((command) => command.includes(new URL(gone.simulator.url).host))).toEqual([]);
});

test("when every worker is out of quota, the run is told so and nothing is charged", async () => {
  const [redis, simulator] = await Promise.all([
    redisServer(),
    simulate({ respond: () => "never", faults: () => ({ type: "quota" }) }),
  ]);
  await Promise.all([1, 2].map(() => worker(redis, simulator, { maxConcurrent: 1 })));
  const { ask, spent } = await coordinator(redis);
  expect(await Promise.all(["a", "b", "c", "d"].map((prompt) => ending(ask(prompt))))).toEqual(Array(4).fill("quota"));
  expect([spent().tokens, simulator.requests.length]).toEqual([0, 2]);
});

test("a worker that is asked to stop delivers what it has begun, and then the run says that it has none", async () => {
  const [redis, { simulator, release }] = await Promise.all([redisServer(), stalling()]);
  const only = await worker(redis, simulator, { maxConcurrent: 1 });
  const { ask, spent } = await coordinator(redis, { clusterWaitSec: 0 });
  const begun = ask("begun");
  await until(() => simulator.requests.length === 1);
  const closed = only.close();
  await expect(ask("too late")).rejects.toThrow(/No worker is connected.*cluster_wait_sec/);
  release();
  await closed;

  expect((await begun).text).toBe("begun");
  expect(spent().usd).toBeCloseTo(simulator.bill().costUsd, 9);
});

test("with no worker the coordinator says so, and goes on when one comes", async () => {
  const [redis, simulator] = await Promise.all([redisServer(), simulate(({ model }) => model)]);
  const notices = [];
  const prices = { other: { input: 1, output: 2 } };
  const opening = coordinator(redis, { prices: { own: { input: 3, output: 4 } } }, notices);
  await until(() => notices.length > 0);
  expect(notices[0]).toContain(`Start one with "troupe worker --redis redis://127.0.0.1:${redis.port}"`);
  await worker(redis, simulator, { prices });
  const { supervisor, job } = await opening;

  expect((await supervisor.describe({ model: "other" })).price).toMatchObject(prices.other);
  expect((await supervisor.describe({ model: "own" })).price).toMatchObject({ input: 3, output: 4 });
  expect((await job.spawn({ model: "other" }).send("Who?")).text).toBe("other");
});

test("workers that disagree are refused, unless the run chooses among them", async () => {
  const script = (format) => simulate({ format, respond: () => format });
  const [redis, anthropic, chat] = await Promise.all([redisServer(), script("anthropic"), script("chat")]);
  await Promise.all([worker(redis, anthropic), worker(redis, chat)]);
  await expect(coordinator(redis)).rejects.toThrow(/disagree:\n1 worker like .*\n1 worker like /);
  await expect(coordinator(redis, { provider: "vllm" })).rejects.toThrow("No worker uses vllm");

  const { ask, notices } = await coordinator(redis, { provider: chat.options.provider });
  await Promise.all(["a", "b", "c"].map((prompt) => ask(prompt)));
  expect([anthropic.requests.length, chat.requests.length]).toEqual([0, 3]);
  expect(notices[0]).toContain("are left out");
});

test("strict mode, a wrong password and a Redis that is not there are refused, without the password", async () => {
  const [redis, simulator] = await Promise.all([redisServer(), simulate(() => "")]);
  await expect(coordinator(redis, { strict: true })).rejects.toThrow("Strict mode");
  await expect(worker(redis, simulator, { strict: true })).rejects.toThrow("Strict mode");
  const shown = `Redis at redis://127.0.0.1:${redis.port}`;
  for (const url of [redis.url.replace("word-of", "not"), `redis://127.0.0.1:${redis.port}`])
    await expect(coordinator({ url })).rejects.toThrow(`${shown} wants another password`);
  await expect(coordinator({ url: `${redis.url}/99` })).rejects.toThrow("out of range");
  await redis.kill();
  await expect(worker(redis, simulator)).rejects.toThrow(`Cannot use ${shown} (connect ECONNREFUSED`);
});

test("a URL is read whole, and a wrong one is not repeated", () => {
  expect(parseAddress("rediss://me:p%40ss@[::1]:7000/2")).toEqual({
    shown: "rediss://me@[::1]:7000/2",
    options: { host: "::1", port: 7000, db: 2, username: "me", password: "p@ss", tls: {} },
  });
  const wrong = ["", "host:6379", "http://:hidden@host", "redis://host?password=hidden", "redis://:hidden%@host"];
  for (const url of wrong) expect(() => parseAddress(url)).toThrow(/^The Redis URL must be(?!.*hidden)/);
});

test("a service's words lose the worker's endpoint before they enter Redis", () => {
  const error = new TroupeError(
    "service",
    "The service answered 502: gpu7.internal is down, see http://gpu7.internal/v1.",
  );
  expect(shareable(error, "http://gpu7.internal/v1").message).not.toContain("gpu7");
});
