import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { promptTokens } from "../../src/contracts/usage.js";
import { sharing } from "../swarm/sharing.js";
import { analyst, claim, FLAW, LARGE_SHOP, phaseOf, SHOP, statesOf, swarming } from "../swarm/support.js";

describe("analyze", () => {
  test.each(["anthropic", "chat"])("over %s, followers read the whole exploration from cache", async (format) => {
    const { run, simulator } = await swarming(
      { ...SHOP, "logo.png": new Uint8Array(9) },
      { format, respond: analyst() },
    );
    const report = await run("analyze");

    expect(report).toMatchObject({ version: 1, complete: true, findings: [{ line: 3, status: "unverified" }] });
    expect(Object.keys(report.outputs)).toEqual(["explore", "routes", "auth", "risks"]);
    expect(report.files).toContainEqual(
      expect.objectContaining({ path: "logo.png", state: "skipped", reason: "binary" }),
    );
    const [, explored, , ...followers] = report.requests;
    const shared = promptTokens(explored.usage) + explored.usage.outputTokens;
    expect(followers).toHaveLength(2);
    // The chat service caches in steps of 128 tokens.
    for (const { usage } of followers) expect(usage.cacheReadTokens).toBeGreaterThan(shared - 128);
    expect(report.usage.costUsd).toBeCloseTo(simulator.bill().costUsd, 9);
    expect(report.cacheSavedUsd).toBeGreaterThan(0);
  });

  test("a branch that fails keeps the others, and a line that does not exist costs only its entry", async () => {
    const gaps = [99, 2].map((line) => ({ description: "None.", file: "src/app.js", line }));
    const auth = () => ({ json: { summary: "", schemes: [], loginFlows: [], gaps } });
    const routes = () => ({ json: { routes: [{ file: "src/app.js", line: 99 }] } });
    const report = await (await sharing(SHOP, analyst({ auth, routes }))).run("analyze");

    expect(report.incomplete).toMatchObject({ kind: "invalid-output", message: expect.stringContaining("routes") });
    expect(report.outputs).toMatchObject({
      routes: undefined,
      auth: { gaps: [{ line: 2 }], dropped: [{ entry: { line: 99 }, reason: expect.stringContaining("no line 99") }] },
    });
    expect(statesOf(report)).toEqual({ failed: 10 });
    expect(report.findings).toHaveLength(1);
  });

  test("a branch is asked again when a file that the exploration read has changed, and not for another", async () => {
    const { run, dir } = await sharing(LARGE_SHOP, analyst());
    await run("analyze");
    writeFileSync(join(dir, "lib/helper000.js"), "export const value0 = 100;\n");
    expect((await run("analyze")).requests).toEqual([]);
    writeFileSync(join(dir, "lib/helper000.js"), SHOP["lib/helper000.js"]);
    writeFileSync(join(dir, "src/app.js"), `${SHOP["src/app.js"]}// More.\n`);
    expect((await run("analyze")).requests.map(phaseOf).sort()).toEqual(["auth", "risks", "routes"]);
  });
});

describe("audit", () => {
  test("merges duplicates, verifies in a fresh context, and fills the session's folder", async () => {
    const twice = [claim({ line: 1 }), claim({ title: "Injection again", evidence: "' + req.params.id)" })];
    const { run, sessionsDir, simulator } = await sharing(
      LARGE_SHOP,
      analyst({ find: ({ prompt }) => ({ json: { findings: prompt.includes(FLAW) ? twice : [] } }) }),
    );
    const report = await run("audit", { failOn: "high" });

    const phases = report.requests.map(phaseOf);
    expect([...new Set(phases)]).toEqual(["explore", "plan", "find", "verify", "summary"]);
    expect(phases.filter((phase) => phase === "verify")).toHaveLength(1);
    expect(report.requests[phases.indexOf("verify")].messages).toHaveLength(1);
    expect(report).toMatchObject({
      complete: true,
      summary: "Fix the query.",
      failOn: { reached: true },
      budget: { usd: 5 },
    });
    expect(report.findings).toMatchObject([{ title: "SQL injection", line: 3, evidence: FLAW, status: "confirmed" }]);
    expect(statesOf(report)).toEqual({ done: 12 });
    expect(report.phases.reduce((sum, { usage }) => sum + usage.costUsd, 0)).toBeCloseTo(simulator.bill().costUsd, 9);

    const read = (name) => readFileSync(join(sessionsDir, report.session, name), "utf8");
    expect(read("runtime.log")).toMatch(/tool start: read_file.*tool end: read_file.*Fix the query.*summary: done/s);
    expect(read("master-output.md")).toContain("Look at the queries.");
    expect(JSON.parse(read("swarm-plan.json")).phases).toHaveLength(5);
    expect(JSON.parse(read("checkpoint.json"))).toMatchObject({ state: "done", phases: { plan: { done: 1 } } });
    expect(JSON.parse(read("session-config.json"))).toMatchObject({ id: report.session, options: { failOn: "high" } });
    for (const entry of readdirSync(join(sessionsDir, report.session), { withFileTypes: true }))
      if (entry.isFile()) expect(read(entry.name)).not.toContain(simulator.options.llmApiKey);
  });

  test("an invented quotation is sent back, and if it stays is dropped aloud while the others are kept", async () => {
    const find = ({ prompt }) => {
      const mended = prompt.includes("evidence is not in src/users.js") ? claim() : claim({ evidence: "exec(x)" });
      const invented = ["First", "Last"].map((title) => claim({ title, evidence: "eval(x)" }));
      return { json: { findings: [invented[0], mended, invented[1]] } };
    };
    const { run } = await sharing(SHOP, analyst({ find }));
    const report = await run("audit");
    expect(report.requests.map(phaseOf)).toEqual(["find", "find", "find", "verify", "summary"]);
    expect(report).toMatchObject({ complete: true, findings: [{ evidence: FLAW, status: "confirmed" }] });
    expect(report.notices).toEqual([expect.stringMatching(/^Left out 2 claims.*users.js:3 First; .*Last/)]);
    expect(await run("audit")).toMatchObject({ requests: [], notices: report.notices, findings: report.findings });
  });

  test("a malformed finding costs only itself, unless the answer has no sound one", async () => {
    let findings = [claim({ title: "Odd", severity: "dire", line: "two" }), null, claim()];
    const { run } = await sharing(SHOP, analyst({ find: () => ({ json: { findings } }) }));
    const report = await run("audit");
    expect(report).toMatchObject({ complete: true, findings: [{ title: "SQL injection" }] });
    expect(report.notices).toEqual([expect.stringMatching(/^Left out 2 claims.*users.js:two Odd; \?:\?/)]);
    expect(report.outputs.find[0].output.dropped[0].reason).toMatch(/^severity: .*; line: /);

    findings = findings.slice(0, 1);
    expect((await run("audit", { fresh: true })).incomplete.kind).toBe("invalid-output");
  });

  test("when every verifier dies, findings stay unverified and the run is incomplete", async () => {
    const verify = () => ({ fault: { type: "server-error" } });
    const report = await (await swarming(SHOP, analyst({ verify }), { maxRetries: 0 })).run("audit", { failOn: "low" });
    expect(report).toMatchObject({ complete: false, incomplete: { kind: "service" }, failOn: { reached: true } });
    expect(report.findings).toMatchObject([{ status: "unverified" }]);
    expect(report.requests.at(-1).prompt).toContain('"ok":false');
  });

  test("only a verdict of refuted refutes, and it lasts, baseline or not, only while the file is unchanged", async () => {
    let verdict = "refuted";
    const { run, dir } = await sharing(SHOP, analyst({ verify: () => ({ json: { verdict, reason: "See line 2." } }) }));
    const first = await run("audit", { failOn: "high" });
    expect(first).toMatchObject({
      failOn: { reached: false },
      findings: [{ status: "refuted", verification: "See line 2." }],
    });
    const options = { failOn: "high", refuted: [first.findings[0].fingerprint] };
    expect(await run("audit", options)).toMatchObject({ requests: [], findings: [], baselined: 1 });

    verdict = "uncertain";
    writeFileSync(join(dir, "src/users.js"), `${SHOP["src/users.js"]}${"\n".repeat(9)}guard = false;\n`);
    expect(await run("audit", options)).toMatchObject({
      complete: true,
      failOn: { reached: true },
      findings: [{ status: "unverified" }],
    });
  });

  test("a shard whose reply is a refusal, cut off or no JSON has failed, and is asked again next time", async () => {
    const replies = {
      refused: { text: "No.", stop: "refusal" },
      truncated: { text: '{"findings": []}', stop: "length" },
      "invalid-output": { text: "All is well." },
    };
    let reply: unknown;
    const { run } = await sharing(SHOP, analyst({ find: () => reply }));
    for (const kind of Object.keys(replies)) {
      reply = replies[kind];
      const report = await run("audit");
      expect([report.incomplete.kind, statesOf(report)]).toEqual([kind, { failed: 10 }]);
      expect(report.files[0].reason).toMatch(/^find: ./);
      if (kind !== "refused") expect(new Set(report.requests.map(phaseOf))).toEqual(new Set(["find"]));
    }
  });

  test("a baseline hides a finding whose lines have moved, and spares its verifier", async () => {
    const { run, dir } = await sharing(SHOP, analyst());
    const baseline = (await run("audit")).findings.map(({ fingerprint }) => fingerprint);
    writeFileSync(join(dir, "src/users.js"), `// One.\n// Two.\n${SHOP["src/users.js"]}`);
    const report = await run("audit", { baseline, failOn: "info" });
    expect(report).toMatchObject({ findings: [], baselined: 1, failOn: { reached: false } });
    expect(report.requests.map(phaseOf)).toEqual(["find", "summary"]);
  });

  test("with nothing to read, no model is called and the report says why", async () => {
    const report = await (await sharing(SHOP, analyst())).run("audit", { include: ["*.rs"] });
    expect(report).toMatchObject({
      requests: [],
      incomplete: { message: expect.stringMatching(/^Nothing was audited/) },
      notices: [expect.stringContaining("--include"), expect.stringContaining("no file that can be read")],
    });
  });

  test("a secret, or a file that a rule denies, is in no shard or map, and cannot be cited", async () => {
    const inlineRules = [{ tool: "read_file", when: { path: { glob: "**/users.js" } }, effect: "deny" }];
    const script = analyst({ find: () => ({ json: { findings: [claim()] } }) });
    const { run } = await swarming({ ...SHOP, ".env": "TOKEN=hunter2" }, script, { permissionFiles: { inlineRules } });
    const report = await run("audit");
    expect(report.files.filter(({ state }) => state === "skipped")).toMatchObject([
      { path: ".env" },
      { path: "src/users.js", reason: "denied by a permission rule" },
    ]);
    expect(JSON.stringify(report.requests)).not.toMatch(/Looks a user up|getUser:1|hunter2/);
    expect(report.findings).toEqual([]);
  });
});
