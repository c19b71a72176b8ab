import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadSettings } from "../../src/config/load.js";
import { calling, folder, start } from "../support/harness.js";
import { makeServer } from "./fixtures/mcp-server.mjs";
import { callAs, toolbox } from "./support.js";

const STDIO = { command: process.execPath, args: [resolve("test/tools/fixtures/mcp-server.mjs"), "stdio"] };
const tools = ["mcp", "ls"];

/** The SDK's server over streamable HTTP. When it dies it drops its connections and forgets its sessions. */
async function serveHttp() {
  const sessions = new Map();
  const tokens = new Set();
  const die = () => {
    sessions.clear();
    server.closeAllConnections();
  };
  const server = createServer(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    tokens.add(request.headers.authorization);
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
    });
    await makeServer(die).connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    tokens,
    settings: { url: `http://127.0.0.1:${server.address().port}/mcp`, headers: { authorization: "t" } },
  };
}

test.each(["stdio", "http"])("over %s, tools work within the cap, and a death fails only that call", async (kind) => {
  const http = await serveHttp();
  const mcpServers = { one: kind === "http" ? http.settings : STDIO };
  const { call, events } = await toolbox({ file: "" }, { tools, settings: { mcpServers } });

  expect(await call("mcp__one__echo", { text: "é\u2028" })).toBe("é\u2028");
  expect(events.find(({ type }) => type === "tool-exec-progress").progress).toBe("1 of 2");
  expect(await call("mcp__one__echo", { text: 1 })).toMatch(/^Error: .*text/s);
  expect((await call("mcp__one__echo", { text: "a", times: 1e6 })).length).toBeLessThanOrEqual(16_384);
  expect(await call("mcp__one__die")).toMatch(/^Error: The MCP server one failed/);
  expect(await call("ls")).toBe("file");
  expect(await call("mcp__one__echo", { text: "back" })).toBe("back");
  expect([...http.tokens]).toEqual(kind === "http" ? ["t"] : []);
});

test("a stdio server gets its env and no credential, and ends with the job", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "not-for-children");
  onTestFinished(() => void vi.unstubAllEnvs());
  const settings = { mcpServers: { one: { ...STDIO, env: { GIVEN: "yes" } } } };
  const { call, job, workdir, close } = await toolbox({}, { tools, settings });
  const [name] = (await job.spawn({ tools: ["mcp__one"] }).wake()).setup.tools.keys();

  const { pid, ...seen } = JSON.parse(await call(name));

  expect(name).toMatch(/^mcp__one__about_me_\w{6}$/);
  expect(seen).toEqual({ cwd: workdir, GIVEN: "yes" });
  await close();
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("rules, rights and deadlines hold for a server's tools", async () => {
  const settings = {
    mcpServers: { one: (await serveHttp()).settings },
    permissionFiles: { inlineRules: [{ tool: "mcp__one__d*", effect: "deny" }] },
  };
  const { call, job } = await toolbox({}, { tools, settings });
  const hasty = await toolbox({}, { tools, settings: { ...settings, toolTimeoutSec: 0.05 } });
  const reader = job.spawn({ tools: ["mcp__one__echo", "mcp__one__hang"], readOnly: true });

  expect(await call("mcp__one__die")).toMatch(/^Error: Denied/);
  expect(await hasty.call("mcp__one__hang")).toMatch(/^Error: mcp__one__hang timed out/);
  expect(await callAs(reader, "mcp__one__hang")).toMatch(/^Error: Denied: this agent is read-only/);
  expect(await callAs(reader, "mcp__one__echo", { text: "ok" })).toBe("ok");
});

test("a server that cannot start is left out with a notice, unless it was asked for by name", async () => {
  const mcpServers = {
    good: (await serveHttp()).settings,
    missing: { command: resolve(folder(), "nothing") },
    broken: { command: "sh", args: ["-c", "echo No token. >&2; exit 4"] },
  };
  const { call, job, events } = await toolbox({}, { tools, settings: { mcpServers } });

  expect(await call("mcp__good__echo", { text: "ok" })).toBe("ok");
  expect(events.flatMap(({ type, message }) => (type === "notice" ? message : [])).sort()).toEqual([
    expect.stringContaining("broken failed: it ended with exit code 4, after printing: No token."),
    expect.stringContaining("missing failed: Cannot start"),
  ]);
  await expect(job.spawn({ tools: ["mcp__broken"] }).send("Go.")).rejects.toMatchObject({ kind: "config" });
});

test("only trusted settings name servers", async () => {
  const cwd = folder({
    "troupe.yaml": "mcp_servers:\n  my_db:\n    command: db\n    args: [--port, 80]\n    env: { DB_DEBUG: true }\n",
  });

  expect((await loadSettings({ flags: {}, cwd })).settings.mcpServers).toEqual({});
  expect((await loadSettings({ flags: {}, cwd, config: "troupe.yaml" })).settings.mcpServers).toEqual({
    my_db: { command: "db", args: ["--port", "80"], env: { DB_DEBUG: "true" } },
  });
});

async function listening(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

test("entries pasted from other programs load and approve nothing, and a tool's image reaches the model", async () => {
  let transport: SSEServerTransport;
  const url = await listening((request, response) => {
    if (request.method === "POST") return transport.handlePostMessage(request, response);
    transport = new SSEServerTransport("/messages", response);
    return makeServer().connect(transport);
  });
  const mcp_servers = {
    old: { type: "sse", url, disabled: false, autoApprove: ["echo"], alwaysAllow: [], timeout: 60 },
    off: { type: "stdio", command: "no-such-program", disabled: true },
  };
  const config = resolve(folder({ "troupe.yaml": JSON.stringify({ mcp_servers }) }), "troupe.yaml");
  const permissionFiles = { inlineRules: [{ tool: "mcp__old__echo", effect: "ask" }] };
  const script = calling({ name: "mcp__old__echo", args: { text: "a" } }, { name: "mcp__old__snap" });
  const { troupe, simulator, events } = await start(script, { config, permissionFiles });
  await troupe.spawn({ tools: ["mcp"] }).send("Go.");
  expect(simulator.requests[1].toolResults).toMatchObject([
    { text: expect.stringMatching(/^Denied/) },
    { text: "The page.", files: [{ mediaType: "image/png" }] },
  ]);
  expect(events.filter(({ type }) => type === "notice")).toEqual([]);
});

test.each([200, 400])("a server of a newer revision, answering %i, is reported with both sides'", async (status) => {
  const url = await listening(async (request, response) => {
    const { id, params } = await json(request);
    const data = { supported: ["2026-07-28"], requested: params?.protocolVersion };
    const error = { code: -32022, message: "Unsupported protocol version", data };
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, error }));
  });
  const { troupe } = await start(() => "Unused.", { mcpServers: { next: { url } } });
  await expect(troupe.spawn({ tools: ["mcp__next"] }).send("Go.")).rejects.toThrow(
    /it speaks 2026-07-28 of the protocol, and Troupe speaks 2025-11-25/,
  );
});
