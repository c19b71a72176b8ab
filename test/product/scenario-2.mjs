// The work that the fixtures of format 2 hold besides. A released fixture depends on every text here: change nothing.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { FILES, respond as respondInFormat1 } from "./scenario.mjs";

export const PICTURE = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC",
  "base64",
);

export const COMPLAINT = [
  { type: "text", text: "Refund lid" },
  { type: "file", mediaType: "image/png", data: PICTURE },
];

export const CRATES = "name,stock\napples,= 3\npears,= 5\nplums,= 8\n";

export const ROWS_PLAN = `version: 1
name: crates
system: You take stock of crates.
phases:
  - id: count
    each: inputs.crates
    prompt: "Count: {{ item.name }} {{ item.stock }}"
    output: { type: object, properties: { count: { type: number } }, required: [count] }
`;

export const EDITS_PLAN = `version: 1
name: loosen
system: You change constants into variables.
phases:
  - id: loosen
    each: repo.files
    edits: true
    prompt: "Loosen {{ item.path }}"
`;

export const FINDING = {
  title: "The stock is public",
  severity: "low",
  description: "Anyone can import it.",
  file: "a.js",
  line: 1,
  evidence: FILES["a.js"].trim(),
};

/** Makes `root/repository`, a git repository with the same tree on every machine. */
export function makeRepository(root) {
  const cwd = join(root, "repository");
  mkdirSync(cwd);
  for (const [file, text] of Object.entries(FILES)) writeFileSync(join(cwd, file), text);
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@localhost", ...args], { cwd });
  git("init", "--quiet");
  git("add", "--all");
  git("commit", "--quiet", "--message", "Start");
  return cwd;
}

/** The same conversation in every process: a desk hands it to billing, whose refund needs approval. */
export function customerIn(troupe, tool, onRefund = () => {}) {
  const execute = ({ item }) => {
    onRefund(item);
    return `${item} refunded`;
  };
  const refund = tool("refund", "Pays an item back.", z.object({ item: z.string() }), execute, { needsApproval: true });
  const billing = troupe.spawn({
    id: "billing",
    description: "Refunds.",
    system: "You settle bills.",
    tools: [refund],
  });
  return troupe.spawn({ id: "desk", system: "You greet customers.", handoffs: [billing] });
}

export function respond(request) {
  const { prompt, tools, toolResults, turn } = request;
  const [verb, item] = prompt.split(/\s/);
  if (tools.includes("transfer_to_billing")) return { toolCalls: [{ name: "transfer_to_billing" }] };
  if (tools.includes("refund")) {
    const refunded = toolResults.find(({ text }) => text.endsWith("refunded"));
    return refunded ? `Done: ${refunded.text}` : { toolCalls: [{ name: "refund", args: { item: "lid" } }] };
  }
  if (verb === "Loosen") {
    const args = { path: item, old_string: "const", new_string: "let" };
    return turn === 1 ? { toolCalls: [{ name: "edit_file", args }] } : "Loosened.";
  }
  if (prompt.includes("<finding>")) return { json: { verdict: "confirmed", reason: "It is exported." } };
  if (prompt.includes("<files>")) return { json: { findings: [FINDING] } };
  return verb === "Count:" || verb === "Order" || verb === "Dust" ? respondInFormat1(request) : "Noted.";
}
