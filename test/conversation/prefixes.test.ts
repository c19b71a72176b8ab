import { expect, test } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { Step } from "../../src/conversation/step.js";
import { Supervisor } from "../../src/supervisor/supervisor.js";

test.each([
  [1024, "aAbB"],
  [1, "aAbBaA"],
  [0, "aAaAbBaA"],
])("with a cache_size of %i, what is encoded is %s", (cacheSize, expected) => {
  let encoded = "";
  const write = (text) => {
    encoded += text;
    return { text };
  };
  const driver = { opening: ({ system }) => write(system), message: ({ content }) => write(content) };
  const { prefixes } = new Supervisor(settingsSchema.parse({ cacheSize }), { driver }).defaultLane;
  const [a, b] = [..."ab"].map((system) =>
    Step.start({ system, tools: [] }, [{ role: "user", content: system.toUpperCase() }]),
  );
  const sent = [a, a, b, a].map((step) => prefixes.of(step).map(({ bytes }) => `${Buffer.from(bytes)}`));

  expect(sent.flat()).toEqual(["aA", "aA", "bB", "aA"]);
  expect(encoded).toBe(expected);
});
