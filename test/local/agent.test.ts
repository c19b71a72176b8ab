import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { Chain } from "../../src/guard/chain.js";
import { projectFolder } from "../../src/guard/project.js";
import { markLocalProvider, tool } from "../../src/local.js";
import { admitSession, pruneStrictSessions } from "../../src/runtime/strict/sessions.js";
import { holdSession } from "../../src/store/session.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { troupe as cli, flagsFor } from "../support/cli.js";
import { calling, collect, folder, simulate } from "../support/harness.js";
import { localOptions, modelAt, openLocal } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

const bash = (command) => ({ name: "bash", args: { command } });
const allowing = (...tool) => ({ inlineRules: [{ tool, effect: "allow" }] });

describe.skipIf(!HAS_SANDBOX)("a strict agent", () => {
  test("is denied all but the free tools, has no web_fetch, and keeps each verdict", async () => {
    const security = { network: "loopback", filesystem: "none", sideEffects: "none" };
    const custom = tool("custom", "", z.object({}), () => "ran", { readOnly: true, security });
    const write = { name: "write_file", args: { path: "marker", content: "" } };
    const { simulator, options } = await localOptions(
      calling({ name: "ls" }, bash("touch marker"), write, { name: "custom" }),
    );
    const agent = await openLocal({ ...options, tools: [custom] });
    const results = JSON.parse((await agent.send("go")).text);

    expect(results.map((text) => text.includes("Denied: no rule allows"))).toEqual([false, true, true, true]);
    expect(existsSync(join(options.workdir, "marker"))).toBe(false);
    expect(simulator.requests[0].tools).toEqual(
      expect.arrayContaining(["bash", "edit_file", "TaskList", "read_spilled"]),
    );
    expect(simulator.requests[0].tools).not.toContain("web_fetch");

    const all = await agent.queryAudit();
    expect(all.map(({ toolName, decision }) => `${toolName} ${decision}`)).toEqual([
      "ls allow",
      "bash deny",
      "write_file deny",
      "custom deny",
    ]);
    expect(await agent.queryAudit({ decision: "deny", sinceSeq: all[1].seq })).toEqual(all.slice(2));
    expect(await agent.queryAudit({ tool: "bash" })).toEqual([all[1]]);
    expect((await collect(agent.exportAudit())).join("")).toBe(
      all.map((record) => `${JSON.stringify(record)}\n`).join(""),
    );
    expect(agent.diagnostics()).toEqual({
      provider: { endpoint: simulator.options.baseUrl, runtime: "vllm", nativeTools: true, contextWindow: 32_768 },
      codec: "native",
      tokenizer: "exact",
      sandbox: { id: "sandbox-runtime", required: true, hardResourceLimits: process.getuid() !== 0 },
      persistence: {
        file: join(projectFolder(options.workdir), "sessions.sqlite3"),
        integrity: { ok: true, detail: "ok" },
      },
      permissions: { files: [], loadedAt: expect.any(String), reloads: 0 },
      trace: { enabled: true, file: join(projectFolder(options.workdir), "logs/events.jsonl"), integrity: "sha256" },
    });

    const next = await openLocal(options);
    expect(await next.queryAudit()).toEqual([]);
    expect(await next.queryAudit({ sessionId: agent.sessionId })).toEqual(all);
  });

  test("streams, forks, maps and resumes past a proxy, into one keyed and redacted chain", async () => {
    const proxy = await simulate(() => "from the proxy");
    vi.stubEnv("HTTP_PROXY", proxy.url);
    const { simulator, options } = await localOptions(() => ({
      text: ["The key is sk-abcdefgh", "ijklmnopqrstuvwx"],
      paceMs: 20,
    }));
    const model = modelAt(simulator.options.baseUrl, {
      runtime: "openai-compatible",
      apiKey: simulator.options.llmApiKey,
    });
    const given = { ...options, model, session: "kept", auditKey: "an audit key" };
    const agent = await openLocal(given);
    expect((await collect(agent.stream("first"))).at(-1).type).toBe("run-done");
    expect(await collect(agent.fork().map([1, 2], String))).toMatchObject([{ ok: true }, { ok: true }]);
    await agent.close();
    const resumed = await openLocal(given);
    await resumed.send("second");
    await resumed.close();

    expect(proxy.requests).toEqual([]);
    expect(simulator.requests.at(-1).messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
    const { file, integrity } = resumed.diagnostics().trace;
    expect(integrity).toBe("hmac-sha256");
    expect(readFileSync(file, "utf8")).not.toMatch(/abcdefgh|ijklmnop/);
    expect(readFileSync(file, "utf8").match(/"type":"(run-start|text-delta|turn-done|run-done)"/g)).toHaveLength(16);
    expect((await new Chain(projectFolder(options.workdir), "an audit key").verify()).ok).toBe(true);
  });

  test("takes the user's provider, sink and redactor, and close() aborts the run and reports what failed", async () => {
    const { simulator, options } = await localOptions();
    const provider = {
      capabilities: {},
      async *stream(_, { signal }) {
        yield { type: "text-delta", delta: "A partial answer, " };
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
      },
    };
    const entries = [];
    const failure = new Error("The sink cannot close.");
    const agent = await openLocal({
      ...options,
      model: markLocalProvider(provider, { endpoint: simulator.options.baseUrl, contextWindow: 32_768 }),
      eventSink: { write: (entry) => entries.push(entry.event), close: () => Promise.reject(failure) },
      eventRedactor: (event) => Object.assign(event, { prompt: "hidden" }),
    });
    const run = agent.stream("private words");
    expect((await run.next()).value.prompt).toBe("private words");
    while ((await run.next()).value.type !== "text-delta");

    await expect(agent.close()).rejects.toMatchObject({ name: "AggregateError", errors: [failure] });
    expect(entries.at(-1)).toMatchObject({ type: "error", kind: "cancelled" });
    expect(JSON.stringify(entries)).not.toContain("private words");
    expect(agent.diagnostics()).toMatchObject({
      provider: { runtime: "custom" },
      trace: { enabled: true, integrity: "custom" },
    });
    expect(readdirSync(options.workdir)).toEqual([]);
  });

  test("runs an allowed command in the sandbox, and still keeps verdicts with the log off", async () => {
    const outside = folder();
    const { options } = await localOptions(calling(bash(`touch inside ${outside}/marker; echo "limit $(ulimit -t)"`)));
    const agent = await openLocal({
      ...options,
      permissionFiles: allowing("bash"),
      eventSink: false,
      resources: { cpuSeconds: 9 },
    });
    expect((await agent.send("go")).text).toMatch(/limit 9\b/);
    expect([existsSync(join(options.workdir, "inside")), readdirSync(outside)]).toEqual([true, []]);
    expect(await agent.queryAudit()).toMatchObject([{ decision: "allow", ruleId: "inline#1" }]);
    expect(agent.diagnostics().trace.enabled).toBe(false);
    expect(existsSync(join(projectFolder(options.workdir), "logs"))).toBe(false);
  });

  test("runs no tool once its trail has failed", async () => {
    const { options } = await localOptions(calling(bash("touch marker")));
    const eventSink = () => Promise.reject(new Error("disk full"));
    const agent = await openLocal({ ...options, permissionFiles: allowing("bash"), eventSink });
    expect((await agent.send("go")).text).toMatch(/audit trail cannot be kept: disk full/);
    expect(existsSync(join(options.workdir, "marker"))).toBe(false);
    await expect(agent.close()).rejects.toThrow(/disk full/);
  });

  test("is what --strict gives the command, whose session then stays strict", async () => {
    const { simulator, options } = await localOptions(calling(bash("touch marker")));
    const place = { home: folder(), cwd: options.workdir, env: { TROUPE_NATIVE_TOOLS: "true" } };
    const args = ["-p", "go", "--session", "kept", ...flagsFor(simulator)];
    expect(await cli([...args, "--strict"], place)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Denied: no rule/),
    });
    expect(await cli(args, place)).toMatchObject({ code: 2, stderr: expect.stringMatching(/is strict. Add --strict/) });
    expect(readdirSync(options.workdir)).toEqual([]);
  });
});

test("old strict sessions are pruned, then the oldest past the size, but never a running or an ordinary one", async () => {
  const dir = folder();
  const sessions = { old: 31, running: 40, ordinary: 50, older: 20, newer: 10 };
  const held = await Promise.all(Object.keys(sessions).map((name) => holdSession(dir, name)));
  for (const session of held) await admitSession(session, session.name !== "ordinary");
  for (const { name, dir, store } of held) {
    if (name !== "running") await store.close();
    if (name.endsWith("er")) writeFileSync(join(dir, "large"), Buffer.alloc(1e6));
    const then = new Date(Date.now() - sessions[name] * 86_400_000);
    for (const file of readdirSync(dir)) utimesSync(join(dir, file), then, then);
  }
  await pruneStrictSessions(dir);
  expect(readdirSync(dir).sort()).toEqual(["newer", "older", "ordinary", "running"]);
  await pruneStrictSessions(dir, 1.5e6);
  expect(readdirSync(dir).sort()).toEqual(["newer", "ordinary", "running"]);
  await held[1].store.close();
});
