import { join } from "node:path";
import { onTestFinished } from "vitest";
import { settingsSchema } from "../../src/config/settings.js";
import { startSupervisor } from "../../src/runtime/start.js";
import { folder, open, simulate } from "../support/harness.js";

export const FLAW = "db.query('SELECT * FROM users WHERE id = ' + req.params.id)";

/** A small service with one flaw. It has enough files that one edit leaves a briefing fresh. */
export const SHOP = {
  "src/users.js": `export function getUser(req) {\n  // Looks a user up.\n  return ${FLAW};\n}\n`,
  "src/app.js": 'import { getUser } from "./users.js";\nconst app = express();\napp.get("/users/:id", getUser);\n',
  ...numbered(8, "lib/helper"),
};

/** The same in two shards, so that an audit explores and plans first. */
export const LARGE_SHOP = { ...SHOP, ...numbered(2, "lib/big", 2500) };

/** `count` files that differ from each other. */
export function numbered(count: number, stem = "file", padding = 0) {
  const name = (index) => `${stem}${String(index).padStart(3, "0")}.js`;
  const text = (index) => `export const value${index} = ${index};\n${"// padding\n".repeat(padding)}`;
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), text(index)]));
}

export function claim(fields = {}) {
  const where = { file: "src/users.js", line: 3, evidence: FLAW };
  return {
    title: "SQL injection",
    severity: "high",
    description: "The id is pasted.",
    cwe: "CWE-89",
    ...where,
    ...fields,
  };
}

/** Which phase of a built-in plan a request belongs to, by its task's own message. */
export function phaseOf({ messages }) {
  const { text } = messages.findLast(({ role, text }) => role === "user" && !text.startsWith("That answer cannot"));
  const marks = { verify: "<finding>", summary: "<findings>", find: "<files>", explore: "<map>", plan: "master plan" };
  const more = { routes: "List the routes", auth: "decides who is calling", risks: "gravest security flaws" };
  return Object.entries({ ...marks, ...more }).find(([, mark]) => text.includes(mark))?.[0];
}

/** A model for the built-in plans that finds `FLAW` and confirms it. `overrides` replace phases by name. */
export function analyst(overrides = {}) {
  const phases = {
    explore: ({ turn }) =>
      turn === 1 ? { toolCalls: [{ name: "read_file", args: { path: "src/app.js" } }] } : "A shop. ".repeat(1200),
    plan: () => "Look at the queries.",
    find: ({ prompt }) => ({ json: { findings: prompt.includes(FLAW) ? [claim()] : [] } }),
    verify: () => ({ json: { verdict: "confirmed", reason: "Nothing escapes it." } }),
    summary: () => "Fix the query.",
    routes: () => ({
      json: {
        routes: [{ method: "GET", path: "/users/:id", purpose: "A user.", auth: "none", file: "src/app.js", line: 3 }],
      },
    }),
    auth: () => ({ json: { summary: "There is none.", schemes: [], loginFlows: [], gaps: [] } }),
    risks: () => ({ json: { findings: [claim()] } }),
    ...overrides,
  };
  return (request, options) => phases[phaseOf(request)](request, options);
}

export function planOf(...phases) {
  return { version: 1 as const, name: "test", phases };
}

/** One task for each file, whose prompt begins with the file's path. */
export const EACH_FILE = {
  id: "read",
  each: "repo.files",
  prompt: "{{ item.path }}\n{{ item.text }}",
  max_tokens: 1000,
};

/** A folder, a simulator and a Troupe with a home of its own. `run` gives a report, with the requests that it made. */
export async function swarming(files, script, options = {}) {
  const [dir, home] = [folder(files), folder()];
  const simulator = await simulate(script);
  const dirs = { sessionsDir: join(home, "sessions"), reuseDir: join(home, "reuse") };
  const { troupe, events } = await open({ ...simulator.options, ...dirs, workers: 1, ...options });
  return { dir, home, ...dirs, simulator, troupe, events, run: runnerOf(troupe, simulator, dir) };
}

export function runnerOf(troupe, simulator, dir) {
  return async (plan, runOptions = {}) => {
    const before = simulator.requests.length;
    const report = await troupe.run(plan, { dir, ...runOptions }).result;
    return { ...report, requests: simulator.requests.slice(before) };
  };
}

/** How many files ended in each state. */
export function statesOf({ files }) {
  const counts = {};
  for (const { state } of files) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

/** Another supervisor over the same simulator and home, as a later process would have. */
export async function supervisorFor({ simulator, sessionsDir, reuseDir }) {
  const supervisor = await startSupervisor(
    settingsSchema.parse({ ...simulator.options, sessionsDir, reuseDir, workers: 1 }),
  );
  onTestFinished(() => supervisor.close());
  return supervisor;
}
