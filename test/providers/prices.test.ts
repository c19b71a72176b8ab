import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { costOf } from "../../src/contracts/price.js";
import { publishedFacts } from "../../src/providers/models.js";
import { dialSimulator } from "./support.js";

const input = (inputTokens) => ({ inputTokens, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 });

test.each([
  ["claude-opus-4-7", 5],
  ["claude-haiku-4-5-20251001", 1],
  ["claude-sonnet-5-6", 2],
  ["gpt-6.2-sol", 2],
  ["gpt-6.2-astra", 8],
  ["deepseek-v4-pro", 1.32],
  ["anthropic/claude-opus-4.7", 5],
  ["openai/gpt-6.2-sol", 2],
  ["models/gemini-3.5-flash", 1.5],
  ["us.anthropic.claude-haiku-4-5-20251001-v1:0", 1],
  ["claude-opus-4-7-turbo", undefined],
  ["deepseek-v4-pro-distill-8b", undefined],
  ["qwen3", undefined],
  ["constructor", undefined],
])("the input of %s costs %s", (model, rate) => {
  expect(publishedFacts(model).price?.input).toBe(rate);
});

test("the tables that the build writes give the prices that the package itself does", async () => {
  const services = { anthropic: undefined, openai: undefined, google: undefined, groq: "https://api.groq.com/v1" };
  const compared = [];
  for (const { id: providerId, models } of (await waitForUpdate()).filter(({ id }) => id in services)) {
    for (const { id } of models) {
      const { price } = publishedFacts(id, services[providerId]);
      const listed = calcPrice({ input_tokens: 300_000, output_tokens: 1000 }, id, { providerId });
      if (!price || listed?.model.id !== id || (providerId === "google" && !id.startsWith("gemini"))) continue;
      expect(costOf(price, { ...input(300_000), outputTokens: 1000 }), id).toBeCloseTo(listed.total_price, 9);
      compared.push(id);
    }
  }
  expect(compared.length).toBeGreaterThan(100);
});

test("a long prompt pays its tier, and the user's price goes first, with the surcharge that it leaves out", async () => {
  expect(costOf(publishedFacts("claude-haiku-5-5").price, input(200_000))).toBeCloseTo(0.1);
  expect(costOf(publishedFacts("gpt-6.2-sol").price, input(1_000_000))).toBeCloseTo(4);
  const { service } = await dialSimulator(() => "", { prices: { "claude-opus-4-7": { input: 1, output: 2 } } });
  const { price } = await service.describe("claude-opus-4-7");
  expect(price).toEqual({ input: 1, output: 2, cacheRead: 1, cacheWrite: 1.25 });
});
