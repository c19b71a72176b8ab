// A remote endpoint is tested on the decision alone. Every request here goes to the test's own server.
import { once } from "node:events";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { settingsSchema } from "../../src/config/settings.js";
import { assertDeclared } from "../../src/guard/declared.js";
import { projectFolder } from "../../src/guard/project.js";
import { createTroupe } from "../../src/index.js";
import { createLocalAgent, localOpenAI, markLocalProvider, tool } from "../../src/local.js";
import { fetchVia } from "../../src/providers/network.js";
import { openService } from "../../src/providers/service.js";
import { assertLoopback } from "../../src/runtime/strict/endpoint.js";
import { startServer } from "../../src/server/server.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { folder } from "../support/harness.js";
import { localOptions, modelAt } from "./support.js";

vi.mock("../../src/providers/network.js", { spy: true });
vi.mock("../../src/providers/service.js", { spy: true });

afterEach(() => {
  vi.unstubAllEnvs();
  vi.resetAllMocks();
});

const OWN = { capabilities: {}, async *stream() {} };

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/v1`;
}

test("only loopback addresses pass", async () => {
  for (const host of ["127.0.0.1", "127.8.9.1", "[::1]", "localhost", "0x7f.1"])
    await assertLoopback(`http://${host}:1/`);
  for (const host of [
    "192.0.2.1",
    "0.0.0.0",
    "[::]",
    "127.0.0.1.example.test",
    "127.0.0.1@example.test",
    "a.localhost",
  ])
    await expect(assertLoopback(`http://${host}/`)).rejects.toThrow(/loopback/);
});

test("a remote endpoint or a hosted provider is refused before a login is sought or a request made", async () => {
  // Should the check ever fail, nothing leaves all the same.
  for (const way of [fetchVia, openService]) vi.mocked(way).mockRejectedValue(new Error("It went ahead."));
  const endpoint = "http://models.example.test/v1";
  for (const model of [modelAt(endpoint), markLocalProvider(OWN, { endpoint, contextWindow: 4096 })])
    await expect(createLocalAgent({ model, modelName: "m", workdir: folder() })).rejects.toThrow(/needs a loopback/);
  for (const provider of [undefined, OWN, "anthropic-api-key", "anthropic-cli", "openai-codex-oauth"])
    await expect(createTroupe({ strict: true, provider })).rejects.toThrow(/needs a model on this machine/);
  expect(openService).not.toHaveBeenCalled();
  expect(fetchVia).not.toHaveBeenCalled();
});

describe.each([
  ["a preset", (url, probeTimeoutMs) => modelAt(url, { probeTimeoutMs })],
  [
    "the user's provider",
    (endpoint, probeTimeoutMs) => markLocalProvider(OWN, { endpoint, contextWindow: 4096, probeTimeoutMs }),
  ],
])("%s is refused when its endpoint", (_, modelFor) => {
  const start = (url, timeoutMs) =>
    createLocalAgent({ model: modelFor(url, timeoutMs), modelName: "m", workdir: folder() });

  test("hangs up or stays silent", async () => {
    for (const handler of [(request) => request.destroy(), () => {}])
      await expect(start(await serve(handler), 100)).rejects.toThrow(/not ready|does not answer/);
  });

  test("redirects", async () => {
    const elsewhere = vi.fn((_, response) => response.end('{"data":[]}'));
    const location = await serve(elsewhere);
    const url = await serve((_, response) => response.writeHead(307, { location }).end());
    await expect(start(url, 20_000)).rejects.toThrow(url);
    expect(elsewhere).not.toHaveBeenCalled();
  });
});

test("a strict server is refused an address that is not loopback", async () => {
  // The root does not exist, so nothing would listen even if the check failed.
  const options = { host: "0.0.0.0", port: 0, roots: [join(folder(), "missing")], maxRuns: 1 };
  await expect(startServer(settingsSchema.parse({ strict: true }), options, () => {})).rejects.toThrow(/loopback/);
});

test("wrong options are refused, and none turns strict mode off", async () => {
  const { options } = await localOptions();
  expect(() => localOpenAI({ runtime: "ollama" })).toThrow(/contextWindow/);
  expect(() => localOpenAI({ contextWindow: 4096 })).toThrow(/runtime/);
  await expect(createLocalAgent({ ...options, model: OWN })).rejects.toThrow(/markLocalProvider/);
  await expect(createLocalAgent({ ...options, maxTokens: 32_768 })).rejects.toThrow(/no room for input/);
  for (const key of ["strict", "sandbox", "policy"])
    await expect(createLocalAgent({ ...options, [key]: false })).rejects.toThrow(key);
});

test("a malformed permission file is refused", async () => {
  const { options } = await localOptions();
  const workdir = folder({ ".troupe/permissions.json": "{" });
  await expect(createLocalAgent({ ...options, workdir })).rejects.toThrow(/permissions.json:1/);
});

test("a sandbox that is missing, or cannot start, is refused", async () => {
  const { options } = await localOptions();
  const broken = folder({ bwrap: "#!/bin/sh\necho no namespaces >&2; exit 1\n" });
  chmodSync(join(broken, "bwrap"), 0o755);
  for (const path of process.platform === "linux" ? [`${broken}:${process.env.PATH}`, folder()] : [folder()]) {
    vi.stubEnv("PATH", path);
    await expect(createLocalAgent(options)).rejects.toThrow(/The sandbox cannot run: .*bubblewrap/s);
  }
});

describe.skipIf(!HAS_SANDBOX)("with a sandbox", () => {
  test("limits under which nothing can run are refused", async () => {
    const { options } = await localOptions();
    await expect(createLocalAgent({ ...options, resources: { memoryBytes: 1 } })).rejects.toThrow(/resource limits/);
  });

  test("a tool that declares nothing, or a network past loopback, is refused", async () => {
    const { options } = await localOptions();
    const tools = [tool("custom", "", z.object({}), () => "")];
    await expect(createLocalAgent({ ...options, tools })).rejects.toThrow(/to declare what it touches/);
    for (const network of ["private", "unrestricted"]) {
      const security = { network, filesystem: "none", sideEffects: "none" };
      expect(() => assertDeclared({ name: "custom", security })).toThrow(`its network is "${network}"`);
    }
  });

  test("an MCP server over HTTP is refused", async () => {
    const { options } = (await localOptions()).simulator;
    const mcpServers = { far: { url: options.baseUrl } };
    await expect(createTroupe({ ...options, workdir: folder(), strict: true, mcpServers })).rejects.toThrow(
      /over HTTP/,
    );
  });

  test("a damaged store is refused", async () => {
    const { options } = await localOptions();
    mkdirSync(projectFolder(options.workdir), { recursive: true });
    writeFileSync(join(projectFolder(options.workdir), "sessions.sqlite3"), "not a database ".repeat(100));
    await expect(createLocalAgent(options)).rejects.toThrow(/damaged/);
  });
});
