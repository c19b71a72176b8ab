import { join } from "node:path";
import { expect, test } from "vitest";
import { scanOf } from "../../src/analysis/triage/read-sarif.js";
import { startRun } from "../../src/runtime/runs/runs.js";
import { folder, simulate } from "../support/harness.js";
import { sharing } from "../swarm/sharing.js";
import { analyst, claim, phaseOf, supervisorFor } from "../swarm/support.js";

const QUERY = `db.query("select * from orders where id = " + id)`;
const CALL = "res.json(loadOrder(req.params.id));";
const SHOP = {
  "app.js": `const app = require("express")();
const { requireLogin } = require("./auth/login");
const { showOrder } = require("./web/orders");
app.get("/orders/:id", requireLogin, showOrder);
`,
  "auth/login.js": "function requireLogin(req, res, next) {\n  next();\n}\nmodule.exports = { requireLogin };\n",
  "web/orders.js": `const { loadOrder } = require("../data/orders");
function showOrder(req, res) {
  ${CALL}
}
module.exports = { showOrder };
`,
  "data/orders.js": `function loadOrder(id) {\n  return ${QUERY};\n}\nmodule.exports = { loadOrder };\n`,
};
const CONTEXT = [QUERY, CALL, "GET /orders/:id", "requireLogin"];
const CONFIRMED = { verdict: "confirmed", reason: "Nothing stops it." };

const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const inPhase = ({ requests }, phase) => requests.filter((request) => phaseOf(request) === phase);
const finding = (findings) => () => ({ json: { findings } });

test("a finder is told of routes, guards and leads, and a lead's verifier sees the way from the route", async () => {
  const { run } = await sharing(SHOP, analyst({ find: finding([]) }));
  const report = await run("audit");

  expect(inPhase(report, "find")[0].prompt).toMatch(/<routes>.*requireLogin.*<leads>.*data\/orders.js:2.*<files>/s);
  const [verifier, ...others] = inPhase(report, "verify");
  expect(others).toEqual([]);
  for (const part of CONTEXT) expect(textOf(verifier)).toContain(part);
  expect(textOf(verifier)).not.toContain('"duplicateOf"');
  expect(report.findings).toMatchObject([{ source: "static", status: "confirmed", line: 2 }]);
});

test.each([
  ["confirmed", ["data/orders.js critical confirmed"]],
  ["refuted", ["data/orders.js high refuted", "web/orders.js critical confirmed"]],
])("a duplicate of a finding that is %s", async (verdict, wanted) => {
  const atCall = claim({ title: "Any id", severity: "critical", cwe: "CWE-20", file: "web/orders.js", evidence: CALL });
  const verify = (request) => {
    const duplicateOf = Number(textOf(request).match(/^(\d+)\. data\/orders/m)[1]);
    const isAtCall = /<finding>.*Any id/s.test(request.prompt);
    return { json: isAtCall ? { ...CONFIRMED, duplicateOf } : { ...CONFIRMED, verdict } };
  };
  const { run } = await sharing(SHOP, analyst({ find: finding([atCall]), verify }));
  const { findings } = await run("audit");

  expect(findings.map(({ file, severity, status }) => `${file} ${severity} ${status}`).sort()).toEqual(wanted);
  expect(JSON.stringify(findings)).toContain(JSON.stringify(CALL).slice(1, -1));
});

test("leads in one file are verified from one cached prefix, and the estimate prices them so", async () => {
  const padding = "  console.log('One more line of the handler, which a verifier is shown.');\n".repeat(20);
  const handler = (name) => `app.get("/${name}", (req) => {\n${padding}  eval(req.query.${name});\n});\n`;
  const app = `const app = require("express")();\n${[..."abcdefgh"].map(handler).join("")}`;
  const verify = () => ({ json: { ...CONFIRMED, reason: "Nothing stops it. ".repeat(120) } });
  const { dir, troupe, run } = await sharing({ "app.js": app }, analyst({ find: finding([]), verify }));
  const { expected } = (await troupe.estimate("audit", { dir })).phases.find(({ id }) => id === "verify");
  const report = await run("audit");

  expect(new Set(inPhase(report, "verify").map(({ messages }) => messages[0].text)).size).toBe(1);
  const { tasks, usage } = report.phases.find(({ id }) => id === "verify");
  expect(usage.cacheReadTokens).toBeGreaterThan(2 * (usage.inputTokens + usage.cacheWriteTokens));
  // The estimate allows for one finding of the finder's.
  expect([tasks, expected.tasks]).toEqual([8, 9]);
  expect(expected.usd / usage.costUsd).toBeGreaterThan(0.9);
  expect(expected.usd / usage.costUsd).toBeLessThan(1.4);
});

test("an agent looks up a definition, its callers and the lines round a match", async () => {
  const toolCalls = [
    { name: "definition", args: { name: "loadOrder" } },
    { name: "callers", args: { name: "loadOrder" } },
    { name: "definition", args: { name: "nothing" } },
    { name: "grep", args: { pattern: "next\\(\\)", context: 1 } },
  ];
  const find = ({ turn }) => (turn === 1 ? { toolCalls } : { json: { findings: [] } });
  const report = await (await sharing(SHOP, analyst({ find }))).run("audit");

  const results = inPhase(report, "find")[1].messages.filter(({ role }) => role === "tool");
  expect(results.map(({ text }) => text)).toEqual([
    expect.stringContaining(QUERY),
    expect.stringMatching(/GET \/orders\/:id.*requireLogin.*web\/orders.js:3 in showOrder/s),
    expect.stringContaining("No definition of nothing"),
    expect.stringContaining("function requireLogin"),
  ]);
});

test("a scanner's alert is verified with its function, callers and guards", async () => {
  const home = folder();
  const simulator = await simulate(() => ({ json: CONFIRMED }));
  const supervisor = await supervisorFor({ simulator, sessionsDir: join(home, "s"), reuseDir: join(home, "r") });
  const physicalLocation = { artifactLocation: { uri: "data/orders.js" }, region: { startLine: 2 } };
  const results = [{ ruleId: "sql", message: { text: "A query." }, locations: [{ physicalLocation }] }];
  const scan = scanOf({ version: "2.1.0", runs: [{ tool: { driver: { name: "Scanner" } }, results }] });
  await (await startRun(supervisor, { kind: "triage", dir: folder(SHOP), scan })).result;

  expect(simulator.requests).toHaveLength(1);
  for (const part of CONTEXT) expect(textOf(simulator.requests[0])).toContain(part);
});
