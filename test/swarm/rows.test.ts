import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openOutput } from "../../src/cli/output.js";
import { readRowResults } from "../../src/rows/results.js";
import { resumeRun } from "../../src/runtime/runs/runs.js";
import { planOf, supervisorFor, swarming } from "./support.js";

const LABEL = { type: "object", properties: { label: { type: "string" } }, required: ["label"] };
const CLASSIFY = { id: "classify", each: "inputs.tickets", prompt: "{{ item.text }}", output: LABEL, max_tokens: 200 };
const PLAN = planOf(CLASSIFY);

const tickets = (count: number) => Array.from({ length: count }, (_, id) => ({ id, text: `ticket ${id}` }));
const firstLine = ({ prompt }) => prompt.split("\n")[0];
const labeller = (request) => ({ json: { label: firstLine(request).toUpperCase() } });

async function all(rows) {
  const list = [];
  for await (const row of rows) list.push(row);
  return list;
}

test("rows come back in the input's order, with no survey and no tools, and only changed ones are bought again", async () => {
  const slowFirst = async (request) => {
    if (firstLine(request) === "ticket 0") await new Promise((resolve) => setTimeout(resolve, 50));
    return labeller(request);
  };
  const { troupe, simulator, dir } = await swarming({ "app.js": "export {};" }, slowFirst);
  const run = troupe.run(PLAN, { dir, inputs: { tickets: tickets(5) } });
  const events = [];
  run.events$.subscribe((event) => events.push(event));

  expect(await all(run.rows())).toEqual(
    tickets(5).map((item) => ({
      input: "tickets",
      row: item.id + 1,
      item,
      state: "done",
      outputs: { classify: { label: `TICKET ${item.id}` } },
    })),
  );
  expect(await run.result).toMatchObject({ complete: true, files: [], timeline: [], inputs: [{ rows: 5 }] });
  expect(events[0]).toMatchObject({ type: "swarm-start", rows: 5, phases: [{ id: "classify", tasks: 5 }] });
  expect(simulator.requests[0].tools).toEqual([]);
  expect(simulator.requests[0].system).not.toContain("repository");

  // The rows have moved, a column that the prompt does not show has changed, and one row is new.
  const edited = [{ id: 9, text: "new" }, ...tickets(5).map((row) => ({ ...row, id: -1 }))];
  const estimate = await troupe.estimate(PLAN, { inputs: { tickets: edited } });
  expect(estimate).toMatchObject({ expected: { tasks: 1 }, reusedTasks: 5 });
  const again = troupe.run(PLAN, { inputs: { tickets: edited } });
  expect((await all(again.rows())).map(({ state }) => state)).toEqual(["done", ...Array(5).fill("reused")]);
  expect((await again.result).reuseSavedUsd).toBeCloseTo(estimate.reuseSavedUsd, 10);
  expect(estimate.reuseSavedUsd).toBeGreaterThan(0);
  expect(simulator.requests).toHaveLength(6);
});

test("an estimate of many rows is the sum of its parts", async () => {
  const { troupe } = await swarming({}, labeller);
  const rows = Array.from({ length: 300 }, (_, index) => ({ text: "word ".repeat(index + 1) }));
  const tokensOf = async (part) => (await troupe.estimate(PLAN, { inputs: { tickets: part } })).expected.tokens;
  const [one, whole] = [await tokensOf(rows.slice(0, 1)), await tokensOf(rows)];
  // Each row is five bytes longer than the last, at 3.6 bytes a token.
  expect(whole / (300 * one + (5 * (299 * 300)) / 2 / 3.6)).toBeCloseTo(1, 2);
});

test("each row ends in a named state, and a resume buys only the rest, even when the file has gone", async () => {
  let refuses = true;
  const script = (request) =>
    refuses && request.messages[0].text.startsWith("ticket 1\n") ? "no JSON" : labeller(request);
  const csv = ["text", ...tickets(40).map(({ text }) => text)].join("\n");
  const world = await swarming({ "tickets.csv": csv }, script, { maxConcurrent: 1 });
  const file = join(world.dir, "tickets.csv");
  const first = world.troupe.run(PLAN, { inputs: { tickets: file }, budget: { tokens: 5000 }, fresh: true });
  const before = await all(first.rows());
  const count = (state) => before.filter((row) => row.state === state).length;

  expect(before[1]).toMatchObject({ line: 3, state: "failed", outputs: {}, error: { kind: "invalid-output" } });
  expect(before.at(-1)).toMatchObject({ state: "pending", error: { kind: "budget" } });
  const { phases, timeline } = await first.result;
  expect(phases).toMatchObject([{ tasks: 40, done: count("done"), failed: 1, pending: count("pending") }]);
  expect(timeline[0]).toMatchObject({ label: "row 2, line 3", state: "failed" });

  rmSync(file);
  refuses = false;
  const sent = world.simulator.requests.length;
  const resumed = await resumeRun(await supervisorFor(world), first.id, { budget: { tokens: 1e6 } });
  const after = await all(readRowResults(world.sessionsDir, await resumed.result));
  expect(after.map(({ state }) => state)).toEqual(Array(40).fill("done"));
  expect(world.simulator.requests.length - sent).toBe(40 - count("done"));
});

test("a cancelled run counts the rows that it never reached as pending", async () => {
  const controller = new AbortController();
  const script = (request) => {
    if (firstLine(request) === "ticket 3") controller.abort();
    return labeller(request);
  };
  const { troupe } = await swarming({}, script, { maxConcurrent: 1 });
  const run = troupe.run(PLAN, { inputs: { tickets: tickets(300) }, signal: controller.signal });
  const states = (await all(run.rows())).map(({ state }) => state);
  const { phases, incomplete } = await run.result;
  expect(incomplete.kind).toBe("cancelled");
  expect(phases).toMatchObject([{ tasks: 300, done: 3, pending: 297 }]);
  expect(states).toEqual([...Array(3).fill("done"), ...Array(297).fill("pending")]);
});

test("rows fork a briefing, feed later phases, and have columns of any name", async () => {
  const plan = planOf(
    { id: "brief", prompt: "Learn the labels." },
    { ...CLASSIFY, fork: "brief", prompt: '{{ item["Ticket (text)"] }} {{ item.größe }}' },
    { id: "sum", prompt: "Sum up {{ classify.label }}" },
  );
  const script = (request) => (/^(Learn|Sum)/.test(request.prompt) ? request.prompt : labeller(request));
  const { troupe } = await swarming({}, script);
  async function* rows() {
    yield { "Ticket (text)": "a", größe: 1 };
    yield { "Ticket (text)": "b", größe: 2 };
  }
  const { summary } = await troupe.run(plan, { inputs: { tickets: rows() } }).result;
  expect(summary).toBe('Sum up [\n"A 1",\n"B 2"\n]');
});

test("what is wrong with a plan or its input is refused before any call, and leaves no session", async () => {
  const { troupe, simulator, sessionsDir, dir } = await swarming({ "bad.csv": "text\nfine\none,two\n" }, labeller);
  const refusal = (plan, inputs) => expect(troupe.run(plan, { inputs }).result).rejects;
  const inputs = { tickets: tickets(1) };

  await refusal(PLAN, { tickets: join(dir, "bad.csv") }).toThrow(/bad\.csv:3: cell 2/);
  await refusal(PLAN, {}).toThrow("Give --input tickets=FILE.");
  await refusal(PLAN, { ...inputs, other: [] }).toThrow("No phase goes over the input other.");
  await refusal(PLAN, { "../up": [] }).toThrow("names are a letter");
  await refusal(PLAN, { tickets: 7 }).toThrow("Expected the path of a file");
  await refusal(PLAN, { tickets: [{ text: "a" }, { text: 1n }] }).toThrow("Row 2 of the input tickets");
  await refusal(planOf({ ...CLASSIFY, prompt: "{{ item.txet }}" }), inputs).toThrow(/item\.txet.*"text"/);
  await refusal(planOf({ ...CLASSIFY, prompt: "{{ inputs.tickets }}" }), inputs).toThrow('only "each"');
  expect(simulator.requests).toEqual([]);
  expect(existsSync(sessionsDir) ? readdirSync(sessionsDir) : []).toEqual([]);
});

test("a phase may still be named inputs", async () => {
  const list = { type: "object", properties: { names: { type: "array" } }, required: ["names"] };
  const plan = planOf(
    { id: "inputs", prompt: "List.", output: list },
    { id: "echo", each: "inputs.names", prompt: "{{ item }}" },
  );
  const { run } = await swarming({}, ({ prompt }) => (prompt === "a" ? "A" : { json: { names: ["a"] } }));
  expect((await run(plan)).outputs.echo).toEqual([{ item: "a", ok: true, output: "A" }]);
});

test("CSV and JSON Lines have a line for each row, and text stays text in a spreadsheet", async () => {
  const csv = 'text;row_state\r\n=1+1;-1,5\r\n"two\nlines";a,@b\r\n';
  const { troupe, dir, sessionsDir } = await swarming({ "in.csv": csv }, labeller);
  const report = await troupe.run(PLAN, { inputs: { tickets: join(dir, "in.csv") } }).result;
  const written = async (name) => {
    await (await openOutput({ output: join(dir, name) })).report(report, sessionsDir);
    return readFileSync(join(dir, name), "utf8");
  };

  expect((await written("out.csv")).split("\n")).toEqual([
    "\ufefftext;row_state;classify.label;row_state (2);row_error",
    `'=1+1;"-1,5";'=1+1;done;`,
    '"two',
    'lines";"a,@b";TWO;done;',
    "",
  ]);
  const lines = (await written("out.jsonl")).trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { row: 1, line: 2, item: { text: "=1+1" }, outputs: { classify: { label: "=1+1" } } },
    { row: 2, line: 3, item: { text: "two\nlines" } },
  ]);
  const output = await openOutput({ format: "csv" });
  expect(() => output.assertFits({ hasRows: false })).toThrow("--input");
});
