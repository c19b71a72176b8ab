// A desk passes a customer to billing, whose refund waits on disk until someone approves it.
import { mkdtemp, rm } from "node:fs/promises";
import { type Agent, createTroupe, type Troupe, TroupeError, tool } from "troupe-runtime";
import { startSimulator } from "troupe-runtime/testing";
import { z } from "zod";

// To use a real model, put `provider: "anthropic-api-key"` in place of the simulator's options.
const simulator = await startSimulator({
  respond({ tools, toolResults: [result] }) {
    if (tools.includes("transfer_to_billing")) return { toolCalls: [{ name: "transfer_to_billing" }] };
    return result ? `Sorry about that. ${result.text}` : { toolCalls: [{ name: "refund", args: { order: 7 } }] };
  },
});
const options = { ...simulator.options, session: "support", sessionsDir: await mkdtemp("sessions-") };

const refund = tool(
  "refund",
  "Pays an order back.",
  z.object({ order: z.int() }),
  ({ order }) => `Order ${order} is refunded.`,
  {
    needsApproval: true,
  },
);

/** Each customer has a fork of the desk, and so a conversation of their own. */
function conversationOf(troupe: Troupe, customer: string): Agent {
  const billing = troupe.spawn({
    id: "billing",
    description: "Charges and refunds.",
    system: "You settle bills.",
    tools: [refund],
  });
  const repairs = troupe.spawn({ id: "repairs", description: "Broken products.", system: "You arrange repairs." });
  const desk = troupe.spawn({
    id: "desk",
    system: "Pass each customer to the right team.",
    handoffs: [billing, repairs],
  });
  return desk.fork({ id: customer, budget: { usd: 1 } });
}

const today = await createTroupe(options);
try {
  console.log((await conversationOf(today, "customer-42").send("I was charged twice for order 7.")).text);
} catch (error) {
  if (!(error instanceof TroupeError && error.kind === "needs-approval")) throw error;
} finally {
  await today.close();
}

// This part could as well be another process, days later.
const later = await createTroupe(options);
for (const { id, agentId, toolName, args } of await later.approvals()) {
  console.log(`approving ${toolName} ${JSON.stringify(args)} for ${agentId}`);
  const { answeredBy, text } = await conversationOf(later, agentId).answer(id, true);
  console.log(`${answeredBy}: ${text}`);
}
await later.close();

await simulator.close();
await rm(options.sessionsDir, { recursive: true });
