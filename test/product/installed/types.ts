// Compiled in a strict project that has only the installed package, with no skipLibCheck.
import { createTroupe, type Outcome, tool } from "troupe-runtime";
import { createLocalAgent, localOpenAI } from "troupe-runtime/local";
import { startSimulator } from "troupe-runtime/testing";
import { z } from "zod";

const simulator = await startSimulator({ respond: ({ prompt }) => prompt });
await using troupe = await createTroupe(simulator.options);
const upper = tool("upper", "Shouts.", z.object({ text: z.string() }), ({ text }) => text.toUpperCase());
const agent = troupe.spawn({ tools: ["grep", upper] });
const schema = z.object({ count: z.number() });

export const outcomes: AsyncIterable<Outcome<string, { count: number }>> = agent.map(["a"], String, { schema });
// @ts-expect-error The output has its schema's type.
export const wrong: string = (await agent.send("Count.", { schema })).output.count;
// @ts-expect-error An event has only its own type's fields.
troupe.events$.subscribe((event) => event.delta);
// @ts-expect-error No built-in tool has this name.
troupe.spawn({ tools: ["raed_file", upper] });
troupe.spawn({ tools: ["mcp__github", ...process.argv] });
for await (const event of agent.stream("Count.", { schema }))
  if (event.type === "run-done") event.output.count.toFixed();

await createLocalAgent({ model: localOpenAI({ runtime: "ollama", contextWindow: 8192 }), modelName: "qwen3" });
