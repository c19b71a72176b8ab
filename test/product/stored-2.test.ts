// What format 2 added to a session must open whole in this version too. `stored.test.ts` has the rest.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { tool } from "../../src/index.js";
import { applyRun } from "../../src/runtime/edits/apply-run.js";
import { readEvents } from "../../src/runtime/runs/event-log.js";
import { troupe as command, flagsFor } from "../support/cli.js";
import { collect, simulate, start } from "../support/harness.js";
import { RELEASES, restored } from "./releases.js";
import { FILES, MODEL } from "./scenario.mjs";
import { customerIn, FINDING, makeRepository, PICTURE, respond } from "./scenario-2.mjs";

const SCRIPT = { model: MODEL, respond };

async function resumed(home: string, line: string, simulator) {
  const args = ["resume", ...line.split(" "), ...flagsFor(simulator)];
  const { code, stdout, stderr } = await command(args, { env: { TROUPE_HOME: home } });
  expect(code, stderr).toBe(0);
  return stdout;
}

function expectLoosened(repository: string) {
  for (const [file, text] of Object.entries(FILES))
    expect(readFileSync(join(repository, file), "utf8")).toBe(text.replace("const", "let"));
}

describe.each(RELEASES.filter((release) => release !== "0.1.0"))("written by %s", (release) => {
  test("a call that waits for approval after a hand-off is answered, and the model sees the picture again", async () => {
    const { workdir } = restored(release);
    const { troupe, simulator } = await start(SCRIPT, { workdir: dirname(workdir), session: "desk" });
    const refunded = vi.fn();
    const [approval] = await troupe.approvals();
    expect(approval).toMatchObject({ toolName: "refund", args: { item: "lid" } });

    const answer = await customerIn(troupe, tool, refunded).answer(approval.id, true);
    expect(answer).toMatchObject({ answeredBy: "billing", text: "Done: lid refunded" });
    expect([refunded.mock.calls, simulator.requests.length]).toEqual([[["lid"]], 1]);
    expect(Buffer.from(simulator.requests[0].messages[0].files[0].data)).toEqual(PICTURE);
  });

  test("a run over rows resumes from its own copy of them, and pays for the last row only", async () => {
    const simulator = await simulate(SCRIPT);
    const csv = await resumed(restored(release).home, "rows --format csv", simulator);
    expect(csv).toMatch(/^apples,.*,3,done,\r?\npears,.*,5,done,\r?\nplums,.*,8,done,/m);
    expect(simulator.requests).toHaveLength(1);
  });

  test("a finished run's patch is applied, and its events are read", async () => {
    const { home } = restored(release);
    const repository = makeRepository(dirname(home));
    await applyRun(join(home, "sessions"), "patched");
    expectLoosened(repository);

    const pages = await collect(readEvents(join(home, "sessions/patched"), 0, undefined, new AbortController().signal));
    const types = pages.flat().map(({ value }) => value.type);
    expect([types.filter((type) => type === "task-done").length, types.at(-1)]).toEqual([3, "swarm-done"]);
  });

  test("a task that had made its edit and not ended keeps that edit", async () => {
    const { home } = restored(release);
    const repository = makeRepository(dirname(home));
    const simulator = await simulate(SCRIPT);
    await resumed(home, "half-patched", simulator);
    expect(simulator.requests.map(({ turn }) => turn)).toEqual([2]);
    await applyRun(join(home, "sessions"), "half-patched");
    expectLoosened(repository);
  });

  test("an audit that stopped at its verifier does not look for findings again", async () => {
    const simulator = await simulate(SCRIPT);
    const { findings } = JSON.parse(await resumed(restored(release).home, "audit --json", simulator));
    expect(findings).toMatchObject([{ title: FINDING.title, status: "confirmed" }]);
    expect(simulator.requests.filter(({ prompt }) => prompt.includes("<files>"))).toEqual([]);
  });

  test("a batch that was out is collected, and not sent again", async () => {
    const { home } = restored(release);
    const { id, requests } = JSON.parse(readFileSync(join(home, "batch-at-vendor.json"), "utf8"));
    const simulator = await simulate(SCRIPT);
    const { baseUrl, llmApiKey } = simulator.options;
    const headers = { "x-api-key": llmApiKey, "anthropic-version": "2023-06-01" };
    await fetch(new URL("/v1/messages/batches", baseUrl), {
      method: "POST",
      headers,
      body: JSON.stringify({ requests }),
    });
    simulator.batches[0].id = id;

    const { outputs, lost } = JSON.parse(await resumed(home, "batched --json", simulator));
    expect(outputs.count.map(({ output }) => output.count).sort()).toEqual([3, 5, 8]);
    expect([simulator.batches.length, simulator.requests.length, lost]).toEqual([1, 3, undefined]);
  });
});
