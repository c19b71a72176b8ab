// Runs beside an installed package, and reaches every file that the package must find for itself.
// It also runs each program in examples/.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startSimulator } from "troupe-runtime/testing";

const TROUPE = resolve("node_modules/.bin/troupe");
const FLAW = 'app.get("/run", (req) => eval(req.query.code));';
const FILES = {
  "shop/app.js": `import express from "express";\nconst app = express();\n${FLAW}\n`,
  "shop/app.py": 'from flask import Flask\napp = Flask(__name__)\n@app.get("/py")\ndef py(): pass\n',
  "adder/SKILL.md": "---\nname: adder\ndescription: Adds.\n---\nAdd.\n",
  "adder/tools.py":
    'from langchain_core.tools import tool\n@tool\ndef add(a: int, b: int):\n  "Adds."\n  return a + b\n',
};
for (const [file, text] of Object.entries(FILES)) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

const run = async (program, ...args) => (await promisify(execFile)(program, args)).stdout;

async function withModel(respond, ...args) {
  const { options, close } = await startSimulator({ respond });
  const flags = ["--provider", options.provider, "--base-url", options.baseUrl, "--llm-api-key", options.llmApiKey];
  return run(TROUPE, ...args, ...flags).finally(close);
}

function calling(name, args) {
  return ({ toolResults: [result] }) => result?.text ?? { toolCalls: [{ name, args }] };
}

function started(context, ...args) {
  const child = spawn(TROUPE, args, { stdio: ["pipe", "pipe", "ignore"] });
  context.after(() => child.kill());
  return { stdin: child.stdin, said: once(child.stdout, "data").then(String) };
}

test("every package that is loaded on first use is installed, and has the exports that Troupe takes", async () => {
  const chunks = resolve("node_modules/troupe-runtime/dist/chunks");
  const script = `for (const file of ${JSON.stringify(readdirSync(chunks))}) await import("${pathToFileURL(chunks)}/" + file);`;
  await run(process.execPath, "--input-type=module", "-e", script);
});

test("the grammars", async () => {
  const { routes } = JSON.parse(await run(TROUPE, "analyze", "shop", "--static", "--json"));
  assert.deepEqual(routes.map(({ path }) => path).sort(), ["/py", "/run"]);
});

test("an audit: the plans, the workers, SQLite and the report's style", async () => {
  const finding = { title: "Eval", severity: "high", description: "Runs it.", file: "app.js", line: 3, evidence: FLAW };
  const respond = ({ prompt }) => {
    if (prompt.includes("<finding>")) return { json: { verdict: "confirmed", reason: "It does." } };
    return prompt.includes("<files>") ? { json: { findings: [finding] } } : "A shop.";
  };
  const { complete, findings } = JSON.parse(await withModel(respond, "audit", "shop", "--json"));
  assert.equal(complete, true);
  assert.equal(findings.find(({ title }) => title === "Eval").status, "confirmed");
  assert.match(await run(TROUPE, "report", "--format", "html"), /<style>.{1000}/s);
});

test("ripgrep", async () => {
  assert.match(await withModel(calling("grep", { pattern: "eval", path: "shop" }), "-p", "Search."), /app\.js/);
});

test("web_fetch", async (context) => {
  const server = createServer((_, response) => response.end("fetched")).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/`;
  const rule = { tool: "web_fetch", when: { url: { startsWith: url } }, effect: "allow" };
  writeFileSync("rules.yaml", JSON.stringify({ permission_files: { inline_rules: [rule] } }));
  assert.match(await withModel(calling("web_fetch", { url }), "-p", "Fetch.", "--config", "rules.yaml"), /fetched/);
});

test("the built-in skills and the Python bridge", async () => {
  assert.match(await run(TROUPE, "skill", "list"), /triage-finding/);
  await run(TROUPE, "skill", "install", "./adder");
  assert.match(await withModel(calling("add", { a: 40, b: 2 }), "-p", "Add.", "--skill", "adder"), /^42/);
});

test("the live page", async (context) => {
  const [origin] = /http:\/\/127\.0\.0\.1:\d+/.exec(await started(context, "serve", "--port", "0").said);
  for (const path of ["/", "/page.js", "/page.css"]) assert.equal((await fetch(origin + path)).status, 200);
});

test("the MCP server", async (context) => {
  const { stdin, said } = started(context, "mcp");
  stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" })}\n`);
  assert.match(await said, /list_findings/);
});

const PRINTED = {
  "library/classify-rows.js": /^2000 rows to buy\n\{ billing: 667, repairs: 1333 \}\n0 rows to buy\n$/,
  "library/fan-out.mjs": /^a\.js safe\nb\.js unsafe\nc\.js safe\n2 of 3 forks read the cache\n$/,
  "library/resume.mjs": /first time: 2\n.*second time: 1\n$/,
  "library/module-tool.mjs": /^tool-exec-end 2cf24dba\nThe digest is 2cf24dba\.\n$/,
  "library/picture.js": /^An image\/png of 69 bytes\.\n$/,
  "library/support-desk.js": /^approving refund \{"order":7\} for customer-42\nbilling: .*Order 7 is refunded\.\n$/,
  "providers/own-provider.mjs": /^HELLO\n$/,
  "providers/simulated.mjs": /^There are 12\. \(3 requests\)\n$/,
};

for (const file of readdirSync("examples", { recursive: true }).filter((name) => /^[^/]+\/[^/]+\.m?js$/.test(name)))
  test(`the example ${file}`, async () => assert.match(await run(process.execPath, `examples/${file}`), PRINTED[file]));
