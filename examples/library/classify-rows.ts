// Labels 2,000 support tickets from a CSV file, and prices that first. A second run buys nothing.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createTroupe } from "troupe-runtime";
import { startSimulator } from "troupe-runtime/testing";
import { z } from "zod";

// To use a real model, put `provider: "anthropic-api-key"` in place of the simulator's options.
const simulator = await startSimulator({
  respond: ({ prompt }) => ({ json: { team: prompt.includes("charged") ? "billing" : "repairs" } }),
});
const dir = await mkdtemp("tickets-");
const complaints = ["I was charged twice for order", "The lid is cracked in order", "There is no cable in order"];
const lines = Array.from({ length: 2000 }, (_, id) => `${id},${complaints[id % complaints.length]} ${id}`);
await writeFile(join(dir, "tickets.csv"), ["id,text", ...lines].join("\n"));

const answer = z.object({ team: z.enum(["billing", "repairs"]) });
type Ticket = { id: string; text: string };
type Answers = { classify: z.infer<typeof answer> };

const plan = {
  version: 1 as const,
  phases: [
    {
      id: "classify",
      each: "inputs.tickets",
      prompt: "Which team should answer this ticket?\n{{ item.text }}",
      output: z.toJSONSchema(answer),
      max_tokens: 100,
    },
  ],
};
const options = { inputs: { tickets: join(dir, "tickets.csv") }, budget: { usd: 10 } };

const troupe = await createTroupe({ ...simulator.options, sessionsDir: dir, reuseDir: dir });
try {
  console.log(`${(await troupe.estimate(plan, options)).expected.tasks} rows to buy`);
  const counts = { billing: 0, repairs: 0 };
  for await (const { item, state, outputs, error } of troupe.run(plan, options).rows<Ticket, Answers>()) {
    if (outputs.classify) counts[outputs.classify.team] += 1;
    else console.log(`Ticket ${item.id} is ${state}: ${error?.message}`);
  }
  console.log(counts);
  console.log(`${(await troupe.estimate(plan, options)).expected.tasks} rows to buy`);
} finally {
  await troupe.close();
  await simulator.close();
  await rm(dir, { recursive: true });
}
