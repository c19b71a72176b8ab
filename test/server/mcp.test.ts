import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { readRun } from "../../src/analysis/stored.js";
import { deferred } from "../../src/contracts/async.js";
import { ROUTED_SHOP } from "../analysis/autopilot/support.js";
import { CLI, flagsFor, troupe } from "../support/cli.js";
import { folder, simulate, untilAborted } from "../support/harness.js";
import { analyst, SHOP } from "../swarm/support.js";

/** The SDK's own client, on `troupe mcp` in a folder of its own. `use` gives a tool's result. */
async function connect(flags: string[]) {
  const [home, dir] = [folder(), folder(ROUTED_SHOP)];
  const client = new Client({ name: "test", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(error);
  const program = { command: process.execPath, args: [CLI, "mcp", ...flags], cwd: dir, env: { HOME: home } };
  await client.connect(new StdioClientTransport({ ...program, stderr: "ignore" }));
  onTestFinished(() => client.close());
  const use = async (name, args = {}, options = {}) => {
    const { content, structuredContent, isError } = await client.callTool(
      { name, arguments: args },
      undefined,
      options,
    );
    return { ...structuredContent, isError: isError === true, text: content[0].text };
  };
  return { client, use, dir, errors, sessionsDir: join(home, ".troupe/sessions") };
}

test("a client can price, audit, analyze and read findings, inside the root and the server's budget only", async () => {
  let costly = false;
  const ramble = { text: "word ".repeat(12_000), toolCalls: [{ name: "ls" }] };
  const simulator = await simulate((...request) => (costly ? ramble : analyst()(...request)));
  const { client, use, dir, errors } = await connect([...flagsFor(simulator), "--budget", "3"]);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["analyze", "estimate", "audit", "list_findings"]);
  expect(tools[2].inputSchema.properties.dir.description).toContain("The folder");

  expect(await use("estimate")).toMatchObject({
    plan: "audit",
    budget: { usd: 3 },
    expected: { usd: expect.any(Number) },
  });
  expect(simulator.requests).toEqual([]);

  const progress = [];
  const audit = await use("audit", {}, { onprogress: ({ message }) => progress.push(message) });
  expect(audit).toMatchObject({
    isError: false,
    complete: true,
    files: { done: 10 },
    findings: [{ status: "confirmed" }],
  });
  expect(JSON.parse(audit.text).summary).toBe("Fix the query.");
  expect(progress).toContain(`session ${audit.session}`);
  expect(await use("list_findings", { severity: "high" })).toMatchObject({
    total: 1,
    findings: [{ session: audit.session, evidence: expect.stringContaining("db.query") }],
  });
  expect(await use("analyze")).toMatchObject({ complete: true, routes: [{ path: "/users/:id" }], findingCount: 1 });

  symlinkSync(folder(SHOP), join(dir, "link"));
  const paid = simulator.requests.length;
  for (const { name } of tools) {
    for (const outside of ["..", "link"])
      expect(await use(name, { dir: outside })).toMatchObject({
        isError: true,
        text: expect.stringContaining("outside"),
      });
  }
  expect(await use("audit", { provider: "ollama" })).toMatchObject({ isError: true });
  expect([simulator.requests.length, errors]).toEqual([paid, []]);

  costly = true;
  const spent = await use("analyze", { fresh: true, budget: { usd: 100 } });
  expect(spent).toMatchObject({ isError: true, incomplete: { kind: "budget" } });
  expect(simulator.bill().costUsd).toBeLessThanOrEqual(3);
});

test("cancelling a call stops its run, and so does hanging up", async () => {
  let [reached, dropped] = [deferred(), deferred()];
  const simulator = await simulate((_request, { signal }) => {
    reached.resolve();
    return untilAborted(signal).catch(() => new Promise(() => dropped.resolve()));
  });
  const { client, use, sessionsDir } = await connect(flagsFor(simulator));
  const cancel = new AbortController();
  const cancelled = use("audit", {}, { signal: cancel.signal });
  await reached.promise;
  cancel.abort();
  await expect(cancelled).rejects.toThrow();
  await dropped.promise;

  [reached, dropped] = [deferred(), deferred()];
  const abandoned = use("analyze").catch(() => "closed");
  await reached.promise;
  await client.close();
  expect(await abandoned).toBe("closed");
  expect((await readRun(sessionsDir, "last")).record).toMatchObject({
    state: "cancelled",
    request: { kind: "analyze" },
  });
});

test("a ninth call is refused while eight are under way", async () => {
  const simulator = await simulate((_request, { signal }) => untilAborted(signal));
  const { client, use } = await connect(flagsFor(simulator));
  const eight = Array.from({ length: 8 }, () => use("analyze").catch(() => "closed"));

  expect(await use("estimate")).toMatchObject({ isError: true, text: expect.stringContaining("8 calls are under") });
  const closing = client.close();
  const endings = await Promise.all(eight);
  expect(JSON.stringify(endings)).not.toContain("8 calls");
  await closing;
});

test("with no model it serves the static pass, and a wrong root is refused at the start", async () => {
  const { use } = await connect([]);
  expect(await use("analyze", { static: true })).toMatchObject({ complete: true, routeCount: 1 });
  expect(await use("audit")).toMatchObject({ isError: true, text: expect.stringContaining("no model service") });
  expect(await troupe(["mcp", "--root", "missing"])).toMatchObject({ code: 2, stdout: "" });
});
