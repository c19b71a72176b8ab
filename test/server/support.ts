import { join } from "node:path";
import { createParser } from "eventsource-parser";
import { onTestFinished } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { deferred } from "../../src/contracts/async.js";
import { startServer } from "../../src/server/server.js";
import { folder, simulate } from "../support/harness.js";

export const TOKEN = "test-token";

/** Two shards' worth, so that an audit explores and plans first. */
const PADDING = "// padding\n".repeat(2500);

export const FILES = {
  "shop/users.js": `function search(name) {\n  return db.query(sql + name);\n}\n${PADDING}`,
  "shop/b.js": `b();\n${PADDING}`,
};

export const EACH_FILE = `version: 1
name: each
phases:
  - id: explore
    prompt: Explore.
  - id: read
    fork: explore
    each: repo.files
    prompt: "Read {{ item.path }}."
`;

/** A model for `audit` that uses a tool, finds one flaw and confirms it, with `words` wherever it writes. */
export function auditor(words = "Unescaped name") {
  const flaw = {
    title: words,
    description: words,
    severity: "high",
    confidence: "high",
    cwe: "CWE-89",
    remediation: "Bind it.",
  };
  return ({ prompt, turn }) => {
    if (prompt.includes("<map>") && turn === 1)
      return { toolCalls: [{ name: "read_file", args: { path: "users.js" } }] };
    if (prompt.includes("<finding>")) return { json: { verdict: "confirmed", reason: words } };
    if (!prompt.includes("<files>")) return { text: words };
    const found = { ...flaw, file: "users.js", line: 2, evidence: "return db.query(sql + name);" };
    return { json: { findings: prompt.includes("sql + name") ? [found] : [] } };
  };
}

/** Keeps back a script's answers to the prompts that hold this text, until `release`. */
export function holding(text: string, script = (_request) => ({ text: "Read." })) {
  const [released, reached] = [deferred(), deferred()];
  onTestFinished(() => released.resolve());
  const respond = async (request) => {
    if (request.prompt.includes(text)) {
      reached.resolve();
      await released.promise;
    }
    return script(request);
  };
  return { respond, reached: reached.promise, release: () => released.resolve() };
}

/** Opens the live page at an address, such as `run=ID`, and waits until it has heard from the server. */
export async function openPage(newPage, server, address = "", options = {}) {
  const opened = await newPage(options);
  opened.page.setDefaultTimeout(20_000);
  await opened.page.goto(`${server.url}/#token=${TOKEN}&${address}`);
  await opened.page.locator("#server").getByText("Spent since").waitFor({ state: "attached" });
  const tile = (label: string) => opened.page.locator(".tile", { has: opened.page.getByRole("term").getByText(label) });
  return { ...opened, tile };
}

export function clientOf(url: string, token = TOKEN) {
  const call = (path: string, body?: unknown, headers = {}) =>
    fetch(url + path, {
      method: body === undefined ? "GET" : "POST",
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { Authorization: `Bearer ${token}`, ...headers },
    });
  const json = async (path: string, body?: unknown) => (await call(path, body)).json();
  /** Reads to the stream's end, which comes once the run has ended. */
  const events = async (id: string, headers = {}) => {
    const all = [];
    const parser = createParser({ onEvent: (message) => all.push({ id: message.id, ...JSON.parse(message.data) }) });
    parser.feed(await (await call(`/api/runs/${id}/events`, undefined, headers)).text());
    return all;
  };
  const start = async (request: object) => {
    const response = await call("/api/runs", { dir: "shop", ...request });
    if (response.status !== 202) throw new Error(await response.text());
    return (await response.json()).id;
  };
  const ended = async (id: string) => (await events(id)) && json(`/api/runs/${id}`);
  return { call, json, events, start, ended };
}

/** A server on a loopback port, with a simulator as its model unless there is no script. */
export async function serve(script, { files = FILES, settings: given = {}, ...options } = {}) {
  const [root, home] = [folder(files), folder()];
  const simulator = script && (await simulate(script));
  const stores = { sessionsDir: join(home, "sessions"), reuseDir: join(home, "reuse") };
  const settings = settingsSchema.parse({ ...simulator?.options, ...stores, workers: 1, ...given });
  const open = async (changed = {}) => {
    const defaults = { port: 0, host: "127.0.0.1", roots: [root], token: TOKEN, maxRuns: 8 };
    const server = await startServer(settings, { ...defaults, ...options, ...changed }, () => {});
    onTestFinished(() => server.close());
    return { server, ...clientOf(server.url) };
  };
  return { root, simulator, settings, open, ...(await open()) };
}
