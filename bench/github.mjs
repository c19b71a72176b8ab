// Runs the review step of action.yml three times against a loopback GitHub, and checks each request against GitHub's
// OpenAPI description, which is `generated/api.github.com.json` in the package @octokit/openapi.
//
//   node bench/github.mjs DESCRIPTION
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import Ajv from "ajv";
import { startSimulator } from "../dist/testing.js";
import { startGitHub, TOKEN } from "../test/support/github.mjs";

const description = JSON.parse(readFileSync(process.argv[2], "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false });

/** The description allows fields that it does not name, and a misspelt one would pass. */
function closed(schema) {
  const properties = Object.entries(schema.properties ?? {}).map(([name, inner]) => [name, closed(inner)]);
  if (schema.items) return { ...schema, items: closed(schema.items) };
  return schema.properties
    ? { ...schema, properties: Object.fromEntries(properties), additionalProperties: false }
    : schema;
}

function checkRequest({ method, url, body }) {
  const fits = (path) =>
    new RegExp(`^${path.replace(/\{\w+_(number|id)\}/g, "\\d+").replace(/\{.*?\}/g, "[^/]+")}$`).test(url.pathname);
  const operation = description.paths[Object.keys(description.paths).find(fits)]?.[method.toLowerCase()];
  assert(operation, `${method} ${url.pathname} is no operation`);
  const parameters = (operation.parameters ?? []).map(
    (each) => description.components.parameters[each.$ref?.split("/").at(-1)] ?? each,
  );
  for (const name of url.searchParams.keys())
    assert(
      parameters.some((each) => each.name === name),
      name,
    );
  const schema = operation.requestBody?.content["application/json"].schema;
  if (body) assert(ajv.validate(closed(schema), body), ajv.errorsText());
  return operation.operationId;
}

const scratch = mkdtempSync(join(tmpdir(), "troupe-github-"));
const dir = join(scratch, "shop");
mkdirSync(dir);
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    cwd: dir,
    encoding: "utf8",
  });
const handler = (name) =>
  `export function ${name}(req) {\n  const sql = "${name} " + req.query.q;\n  return db.query(sql);\n}\n\n`;
const write = (...names) =>
  writeFileSync(join(dir, "app.js"), `${handler("old")}${"// Filler.\n".repeat(9)}${names.map(handler).join("")}`);
write();
git("init", "--quiet", "-b", "main");
git("add", ".");
git("commit", "--quiet", "-m", "Start");

let evidence = [];
const simulator = await startSimulator({
  respond({ prompt }) {
    if (prompt.includes("<finding>")) return { json: { verdict: "confirmed", reason: "Nothing escapes it." } };
    if (!prompt.includes("<files>")) return "Ask @octocat about #1.";
    const words = {
      title: "SQL injection",
      severity: "high",
      description: "Pasted.",
      cwe: 89,
      file: "app.js",
      line: 1,
    };
    return { json: { findings: evidence.map((each) => ({ ...words, evidence: each })) } };
  },
});
const github = await startGitHub([]);
github.intercept = () => github.requests.length % 5 === 0 && [403, { message: "rate limit" }, { "retry-after": "1" }];

async function review(...names) {
  write(...names);
  evidence = ["old", ...names].map((name) => `"${name} " + req.query.q;\n  return db.query(sql);`);
  github.files = [
    { filename: "x" },
    { filename: "y" },
    { filename: "app.js", patch: git("diff").replace(/^.*?(?=@@)/s, "") },
  ];
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const { GITHUB_TOKEN: _, ...variables } = github.env;
  const inputs = {
    ...{ ANTHROPIC_API_KEY: llmApiKey, OPENAI_API_KEY: "", GITHUB_TOKEN: TOKEN, MODEL: model, BUDGET: "5" },
    ...{ FAIL_ON: "high", COMMENT: "true", BASE: "main", ARGS: `--provider\n${provider}\n--base-url=${baseUrl}` },
  };
  const env = {
    ...variables,
    ...Object.fromEntries(Object.entries(inputs).map(([name, value]) => [`INPUT_${name}`, value])),
    ...{ PATH: process.env.PATH, HOME: scratch, RUNNER_TEMP: scratch, GITHUB_ACTION_PATH: resolve(".") },
    ...{ GITHUB_OUTPUT: join(scratch, "output"), GITHUB_STEP_SUMMARY: join(scratch, "summary") },
  };
  const [code] = await once(
    spawn("bash", [resolve("scripts/action-review.sh")], { cwd: dir, env, stdio: "inherit" }),
    "close",
  );
  assert.equal(code, 1);
  return [github.reviews.length, github.comments.length];
}

assert.deepEqual(await review("a", "b", "c"), [1, 3]);
assert.deepEqual(await review("a", "b", "c"), [1, 3]);
assert.deepEqual(await review("d", "a", "c"), [2, 4]);
assert.match(readFileSync(join(scratch, "output"), "utf8"), /exit-code=1\nsarif=/);
assert(!github.requests.some(({ status }) => status === 422));
assert.throws(() =>
  checkRequest({ ...github.requests.find(({ method }) => method === "POST"), body: { evnt: "COMMENT" } }),
);
const operations = github.requests.map(checkRequest);
console.log([...github.reviews, ...github.comments.slice(0, 2)].map(({ body }) => body).join("\n\n=====\n\n"));
console.log(`${operations.length} requests fit the description:`, [...new Set(operations)].join(", "));
github.close();
await simulator.close();
rmSync(scratch, { recursive: true });
