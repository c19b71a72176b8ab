import { expect, test, vi } from "vitest";
import { resumeRun } from "../../src/runtime/runs/runs.js";
import { analyst, phaseOf, SHOP, supervisorFor, swarming } from "./support.js";

const release = vi.hoisted(() => ({ wording: "The first wording." }));

vi.mock("../../src/analysis/plans.js", async (original) => ({
  ...(await original()),
  get ANALYST_SYSTEM_PROMPT() {
    return release.wording;
  },
}));

test("a resume keeps the built-in wording that its run began with, and a new run takes the new one", async () => {
  let script = analyst({ find: () => ({ stopReason: "unheard_of" }) });
  const setup = await swarming(SHOP, (...given) => script(...given));
  const first = await setup.run("audit");

  script = analyst();
  release.wording = "The second wording.";
  const rest = await (await resumeRun(await supervisorFor(setup), first.session)).result;
  const requests = setup.simulator.requests.slice(first.requests.length);
  // The flaw is a lead too, so it was verified although its finder failed.
  expect([rest.complete, requests.map(phaseOf)]).toEqual([true, ["find", "summary"]]);
  for (const { system } of requests) expect(system).toContain("The first wording.");
  expect((await setup.run("audit")).requests[0].system).toContain("The second wording.");
});
