// What is asked of every real server. The model is tiny, so only the protocol and the accounts are judged.
import { expect, test } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.js";
import { troupe as command } from "../support/cli.js";
import { collect, folder, open } from "../support/harness.js";
import { MODEL } from "./servers.js";

const SYSTEM = "Answer in one short sentence.";
const NOTES = Array.from({ length: 24 }, (_, index) => `Shelf ${index} holds ${index * 7} boxes of nails.`).join(" ");

/** Each wire format, as the provider that speaks it. */
export function wires(preset) {
  return {
    [preset]: (url) => ({ provider: preset, baseUrl: url }),
    chat: (url) => ({ provider: "openai-compatible", baseUrl: `${url}/v1` }),
    responses: (url) => ({ provider: "openai-api-key", baseUrl: `${url}/v1` }),
    anthropic: (url) => ({ provider: "anthropic-api-key", baseUrl: url }),
  };
}

/** At temperature 0, since at a server's own default so small a model miscopies a tool call by chance. */
export function connect(options, more = {}) {
  return open({
    model: MODEL,
    llmApiKey: "unchecked",
    maxTokens: 48,
    temperature: 0,
    callTimeoutSec: -1,
    ...options,
    ...more,
  });
}

/** A reply that runs into its cap has kept to the protocol too. */
export function settled(run) {
  return run.catch((error) => (error.kind === "truncated" ? error : Promise.reject(error)));
}

/** The same turn over and over, so that the model only has to copy it. */
function lessons(call) {
  return Array.from({ length: 3 }, () => [
    { role: "user", content: "Count." },
    { role: "assistant", content: `<tool_call>\n${call}\n</tool_call>` },
  ]).flat();
}

/**
 * `meter` reads the server's own count of the tokens that it has processed and written, where it keeps one.
 * `call` is a tool call as the server's chat template spells it.
 */
export function scenes(options, { meter, reportsCache, call }) {
  async function audited(work, more = {}) {
    const before = await meter?.();
    const opened = await connect(options(), more);
    await work(opened);
    const { inputTokens, outputTokens } = opened.troupe.usage;
    expect(inputTokens).toBeGreaterThan(0);
    expect(outputTokens).toBeGreaterThan(0);
    const after = await meter?.();
    if (after) expect([inputTokens, outputTokens]).toEqual([after.input - before.input, after.output - before.output]);
    expect(opened.events.filter(({ type }) => type === "turn-retry")).toEqual([]);
  }

  test("a chat of two turns", () =>
    audited(async ({ troupe }) => {
      const agent = troupe.spawn({ system: SYSTEM });
      const events = await collect(agent.stream("What is the capital of France?"));
      const streamed = events.flatMap((event) => (event.type === "text-delta" ? event.delta : [])).join("");
      expect(streamed).toMatch(/\w/);
      expect(events.at(-1)).toMatchObject({ type: "run-done", text: streamed });
      await settled(agent.send("And of Italy?"));
    }));

  test("a reply that is cut off at its cap is no answer", () =>
    audited(
      async ({ troupe }) => {
        const run = troupe.spawn({ system: "You write long stories." }).send("Tell me a long story about a ship.");
        await expect(run).rejects.toMatchObject({ kind: "truncated", usage: { outputTokens: 16 } });
      },
      { maxTokens: 16 },
    ));

  test("a tool call, and its result", () =>
    audited(
      async ({ troupe, events }) => {
        const count = tool("count", "Counts an item.", z.object({ item: z.string() }), () => "There are 12.");
        const run = troupe.spawn({ system: SYSTEM, tools: [count], history: lessons(call) }).send("Count.");
        await settled(run).catch((error) => expect(error.kind).toBe("max-turns"));
        const ended = events.find(({ type }) => type === "tool-exec-end");
        const said = events.map(({ delta }) => delta ?? "").join("");
        expect(ended, said).toMatchObject({ toolName: "count", isError: false, args: { item: expect.any(String) } });
        // The server took the call back, with its result.
        expect(events.filter(({ type }) => type === "turn-done")).toHaveLength(2);
      },
      { maxTurns: 2 },
    ));

  test("three forks", () =>
    audited(async ({ troupe }) => {
      const history = [
        { role: "user", content: `${crypto.randomUUID()} ${NOTES}` },
        { role: "assistant", content: "Noted." },
      ];
      const parent = troupe.spawn({ system: SYSTEM, history });
      const forks = await Promise.all(
        [1, 2, 3].map((shelf) => settled(parent.fork().send(`What is on shelf ${shelf}?`))),
      );
      for (const { usage } of forks) expect(usage.inputTokens + usage.cacheReadTokens).toBeGreaterThan(250);
      if (reportsCache) expect(forks.filter(({ usage }) => usage.cacheReadTokens > 250)).toHaveLength(2);
    }));

  test("troupe analyze", async ({ annotate }) => {
    const dir = folder({
      "app.js": 'const app = require("express")();\napp.get("/users/:id", (req, res) => res.json(req.params));\n',
    });
    const config = folder({ "real.yaml": "max_tokens: 64\nmax_turns: 2\ncall_timeout_sec: -1\n" });
    const { provider, baseUrl } = options();
    const flags = ["--provider", provider, "--base-url", baseUrl, "--model", MODEL, "--llm-api-key", "unchecked"];
    const { code, stdout, stderr } = await command([
      "analyze",
      dir,
      "--json",
      "--config",
      `${config}/real.yaml`,
      ...flags,
    ]);

    expect([0, 3], stderr).toContain(code);
    const result = JSON.parse(stdout);
    await annotate(`exit ${code}, ${JSON.stringify(result.usage)}, ${result.incomplete?.message}`);
    expect(result.complete).toBe(code === 0);
    expect(result.routes).toMatchObject([{ method: "GET", path: "/users/:id" }]);
    expect(result.usage.outputTokens, stderr).toBeGreaterThan(0);
    expect(stdout + stderr).not.toMatch(/The service answered|cut off:|silently truncated/);
  });
}
