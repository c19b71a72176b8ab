import { createTroupe, tool } from "../../../dist/index.js";
import { FORMATS } from "../formats.mjs";
import { lookup, MODEL, SYSTEM, TOOL } from "../workloads.mjs";

async function lookupTool() {
  const { z } = await import("zod");
  return tool(TOOL.name, TOOL.description, z.object({ key: z.string() }), ({ key }) => lookup(key), { readOnly: true });
}

export default async function setUp({ format, baseUrl, history, useTool, atOnce }) {
  const troupe = await createTroupe({
    provider: FORMATS[format].provider,
    // Anthropic's SDK spells the endpoint without the version.
    baseUrl: format === "messages" ? baseUrl.replace(/\/v1$/, "") : baseUrl,
    llmApiKey: "made-up",
    model: MODEL,
    maxConcurrent: atOnce,
    session: "race",
    budget: { usd: 1_000_000 },
    prices: { [MODEL]: { input: 1, output: 5 } },
  });
  const tools = useTool ? [await lookupTool()] : [];
  const spawn = () => troupe.spawn({ system: SYSTEM, tools, history });
  const parent = history.length > 0 && spawn();
  return {
    async run(prompt) {
      let text = "";
      for await (const event of (parent ? parent.fork() : spawn()).stream(prompt)) {
        if (event.type === "text-delta") text += event.delta;
        if (event.type === "error") throw new Error(event.message);
      }
      return text;
    },
    close: () => troupe.close(),
  };
}
