import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { context, propagation, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.js";
import { mayTrace } from "../../src/runtime/traces/open.js";
import { troupe as command, flagsFor } from "../support/cli.js";
import { ending, folder, simulate, start } from "../support/harness.js";
import { swarming } from "../swarm/support.js";

const plain = (value) => value.arrayValue?.values.map(plain) ?? Object.values(value)[0];

/** A collector on loopback, which keeps the spans that it is sent, or drops every connection. */
async function collector({ down = false } = {}) {
  const spans = [];
  const server = createServer(async (request, response) => {
    if (down) return request.socket.destroy();
    const { resourceSpans } = await json(request);
    for (const span of resourceSpans.flatMap(({ scopeSpans }) => scopeSpans).flatMap((scope) => scope.spans))
      spans.push({ ...span, ...Object.fromEntries(span.attributes.map(({ key, value }) => [key, plain(value)])) });
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { spans, url: `http://127.0.0.1:${server.address().port}` };
}

/** Registers an SDK, as a program would. The function that it gives flushes it, and gives what the collector has. */
async function registerSdk() {
  const { spans, url } = await collector();
  const exporter = new OTLPTraceExporter({ url: `${url}/v1/traces` });
  const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  provider.register();
  onTestFinished(async () => {
    await provider.shutdown();
    for (const api of [trace, context, propagation]) api.disable();
  });
  return () => provider.forceFlush().then(() => spans);
}

const within = (name: string, work) =>
  trace.getTracer("test").startActiveSpan(name, (span) => work().finally(() => span.end()));

/** Every span as its path from the root, sorted. */
function pathsOf(spans) {
  const pathOf = ({ name, parentSpanId }) =>
    parentSpanId ? `${pathOf(spans.find(({ spanId }) => spanId === parentSpanId))} > ${name}` : name;
  return spans.map((span) => pathOf(span).replace(/> chat \S+$/, "> chat")).sort();
}

const PLAN = `version: 1
name: survey
phases:
  - { id: explore, prompt: Look around., tools: [read_file] }
  - { id: read, fork: explore, each: repo.files, prompt: "Sum up {{ item.path }}" }`;

test("a forked swarm reaches a collector as one tree, under the caller's span, with its bill and no content", async () => {
  const exported = await registerSdk();
  const files = { "a.js": "const confidential = 1;", "b.js": "const b = 2;" };
  const read = { toolCalls: [{ name: "read_file", args: { path: "a.js" } }] };
  const { run, events } = await swarming(files, ({ messages }) => (messages.length === 1 ? read : "confidential"));
  const { usage } = await within("request", () => run(PLAN));
  const spans = await exported();

  const explore = "request > invoke_workflow survey > phase explore > invoke_agent explore";
  const branch = "request > invoke_workflow survey > phase read > invoke_agent read";
  expect(pathsOf(spans)).toEqual([
    "request",
    "request > invoke_workflow survey",
    "request > invoke_workflow survey > phase explore",
    explore,
    ...["chat", "chat", "execute_tool read_file"].map((name) => `${explore} > ${name}`),
    "request > invoke_workflow survey > phase read",
    ...[branch, branch, `${branch} > chat`, `${branch} > chat`],
  ]);
  const chats = spans.filter(({ name }) => name.startsWith("chat"));
  const sum = (key: string) => chats.reduce((total, span) => total + span[key], 0);
  expect(sum("gen_ai.usage.input_tokens")).toBe(usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens);
  expect(sum("troupe.cost_usd")).toBeCloseTo(usage.costUsd, 10);
  expect(spans.find(({ name }) => name.includes("workflow"))["troupe.cost_usd"]).toBeCloseTo(usage.costUsd, 10);
  expect(chats[0]).toMatchObject({ "gen_ai.provider.name": "anthropic", "gen_ai.operation.name": "chat" });
  expect(JSON.stringify(spans)).not.toMatch(/confidential|Look around|a\.js/);
  expect(events.filter(({ at }) => !(Math.abs(at - Date.now()) < 600_000))).toEqual([]);
});

test("a queued message keeps its sender's span, and a tool's own spans and forks go under the tool's", async () => {
  vi.stubEnv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
  const exported = await registerSdk();
  const { troupe } = await start(({ prompt, toolResults }) => {
    if (prompt === "Fail.") return { fault: { type: "quota" } };
    return prompt === "Look it up." && toolResults.length === 0 ? { toolCalls: [{ name: "lookup", args: {} }] } : "Ok.";
  });
  const lookup = tool("lookup", "Looks.", z.object({}), () => within("query", () => desk.fork().send("Aside.")));
  const desk = troupe.spawn({ id: "desk", tools: [lookup] });
  await Promise.all([within("one", () => desk.send("Look it up.")), within("two", () => ending(desk.send("Fail.")))]);
  const spans = await exported();

  expect(pathsOf(spans).filter((path) => path.endsWith("chat"))).toEqual([
    "one > invoke_agent desk > chat",
    "one > invoke_agent desk > chat",
    "one > invoke_agent desk > execute_tool lookup > query > invoke_agent desk > chat",
    "two > invoke_agent desk > chat",
  ]);
  const failed = spans.filter(({ status }) => status.code === 2);
  expect(failed.map(({ name }) => name.split(" ")[0])).toEqual(["chat", "invoke_agent"]);
  expect(failed[1]["gen_ai.input.messages"]).toContain("Fail.");
});

test("strict mode makes spans only for a collector on this machine", () => {
  const allowed = (url: string, strict = true) => {
    vi.stubEnv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", url);
    return mayTrace({ strict });
  };
  expect(["http://127.0.0.1:4318", "https://traces.example", "no url"].map((url) => allowed(url))).toEqual([
    true,
    false,
    false,
  ]);
  expect(allowed("https://traces.example", false)).toBe(true);
});

test("the command exports to the environment's collector, and only warns of one that is down", async () => {
  const [up, down, simulator] = await Promise.all([collector(), collector({ down: true }), simulate(() => "Hello.")]);
  const ask = ({ url }) =>
    command(["-p", "Hi.", ...flagsFor(simulator)], {
      cwd: folder(),
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TIMEOUT: url === down.url ? "300" : "10000" },
    });
  const [sent, lost] = await Promise.all([ask(up), ask(down)]);
  expect(pathsOf(up.spans)).toEqual(["invoke_agent chat", "invoke_agent chat > chat"]);
  expect([sent.code, lost.code, lost.stdout]).toEqual([0, 0, "Hello.\n"]);
  expect(lost.stderr).toContain(`Traces could not be sent to ${down.url}`);
});
