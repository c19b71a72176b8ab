import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { HistoryBytes } from "../../src/conversation/encoded.js";
import { openService } from "../../src/providers/service.js";
import { simulate } from "../support/harness.js";

export const FORMATS = ["anthropic", "chat", "responses", "codex"];
/** Every provider that speaks HTTP: its name, the simulator's options, and Troupe's where those do not say all. */
export const SERVICES = [
  ...FORMATS.map((format) => [format, { format }, {}]),
  ["anthropic-oauth", { format: "anthropic" }, { provider: "anthropic-oauth" }],
  ...["openrouter", "gemini", "azure-openai", "bedrock", "vertex"].map((provider) => [provider, { provider }, {}]),
  ...["ollama", "vllm", "lm-studio", "llama.cpp"].map((runtime) => [runtime, { runtime }, { nativeTools: true }]),
];
export const LOOKUP = {
  name: "lookup",
  description: "Looks up a key.",
  parameters: { type: "object", properties: { key: { type: "string" } }, required: ["key"] },
};

export function recorder() {
  const seen = { text: "", thinking: "", begun: 0 };
  const sink = {
    begin: () => void seen.begun++,
    text: (delta) => {
      seen.text += delta;
    },
    thinking: (delta) => {
      seen.thinking += delta;
    },
  };
  return { seen, sink };
}

/** A service whose `ask` makes one attempt on this thread, without the gate. */
export async function dial(options, extensions?) {
  const settings = settingsSchema.parse(options);
  const service = await openService(settings, extensions);
  const { defaultModel: model, driver } = service;
  const { reasoningEffort, temperature = 0 } = settings;
  async function ask(
    messages = "Hello",
    { signal = new AbortController().signal, maxTokens = 10_000, answerSchema, sendInBatch, ...more } = {},
  ) {
    const frame = { model, system: "Be brief.", tools: [LOOKUP], reasoningEffort, temperature, cacheKey: "k", ...more };
    const all = typeof messages === "string" ? [{ role: "user", content: messages }] : messages;
    const { seen, sink } = recorder();
    const history = new HistoryBytes(driver, frame, [], all);
    const request = {
      frame,
      history,
      places: { more: true },
      maxTokens,
      answerSchema,
      sendInBatch,
      endpoint: await service.endpoint?.(),
    };
    return { ...(await driver.send(request, sink, signal)), seen };
  }
  return { service, ask };
}

export async function dialSimulator(script, options = {}, extensions?) {
  const simulator = await simulate(script);
  return { simulator, ...(await dial({ ...simulator.options, ...options }, extensions)) };
}

/** A loopback server that records its requests. A string from `answer` is sent as a stream of events. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    requests.push({ url: request.url, headers: request.headers, body });
    const given = await answer({ url: request.url, headers: request.headers, body }, response);
    if (typeof given === "string") response.writeHead(200, { "content-type": "text/event-stream" }).end(given);
    else if (given) response.writeHead(given[0], { "content-type": "application/json" }).end(JSON.stringify(given[1]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    return new Promise((closed) => server.close(closed));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, server, requests, close };
}

/** A server that is down. It keeps its port, which another program could otherwise take, and drops each request. */
export function serveNothing() {
  return serve((_, response) => void response.destroy());
}

export function sse(...events) {
  return events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join("");
}

export const CHAT_OK = sse({ choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] });

export function callsIn({ parts }) {
  return parts
    .filter(({ type }) => type === "tool-call")
    .map(({ name, args }) => ({ name, args: JSON.parse(args || "{}") }));
}

/** A text or buffer cut at these places, which may lie anywhere. */
export function split(whole, places) {
  const cuts = [0, ...places.map((place) => place % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return cuts.slice(1).map((end, index) => whole.slice(cuts[index], end));
}
