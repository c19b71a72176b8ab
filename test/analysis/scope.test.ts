import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { troupe as command, flagsFor } from "../support/cli.js";
import { folder, simulate } from "../support/harness.js";
import { analyst, claim, EACH_FILE, phaseOf, planOf, swarming } from "../swarm/support.js";

const FILES = {
  "app.js": "run();\n",
  "app.test.js": "check(eval(input));\n",
  "README.md": "# Shop\n",
  "old/a.js": "old();\n",
  "yarn.lock": "# Locked.\n",
};
const readIn = ({ files }) => files.filter(({ state }) => state !== "skipped").map(({ path }) => path);
const QUIET = { explore: () => "A shop.", find: () => ({ json: { findings: [] } }) };

test("a built-in plan reads the application, `read` widens it, and a plan without it reads all that people wrote", async () => {
  const inTest = claim({ file: "app.test.js", line: 1, evidence: "eval(input)" });
  const model = analyst({ ...QUIET, find: () => ({ json: { findings: [inTest] } }) });
  const respond = (request) => (phaseOf(request) ? model(request) : "Noted.");
  const { run } = await swarming(FILES, { respond }, { exclude: ["old"] });

  const audit = await run("audit");
  expect(readIn(audit)).toEqual(["app.js"]);
  expect(audit.files).toContainEqual(expect.objectContaining({ path: "README.md", role: "docs", reason: "docs" }));
  expect(audit.requests.find((request) => phaseOf(request) === "find").prompt).toContain("from the top folder.");
  // A skipped file can still be opened, so a finding may cite it.
  expect(audit.findings).toMatchObject([{ file: "app.test.js" }]);

  const plan = planOf(EACH_FILE);
  expect(readIn(await run(plan))).toEqual(["README.md", "app.js", "app.test.js"]);
  expect(readIn(await run({ ...plan, read: ["test"] }))).toEqual(["app.js", "app.test.js"]);
  expect(readIn(await run({ ...plan, read: ["test"] }, { read: ["all"] }))).toHaveLength(4);
  await expect(run({ ...plan, read: ["tests"] })).rejects.toThrow(/read.*code, template/s);
});

test("an audit skips its own report and baseline, and says how much it skipped by role", async () => {
  const cwd = folder(FILES);
  const simulator = await simulate({ respond: analyst(QUIET) });
  const audit = (...flags) => command(["audit", ".", ...flags, ...flagsFor(simulator)], { cwd });
  const first = await audit("--output", "audit.json");
  expect(first.code, first.stderr).toBe(0);
  await audit("--output", "audit.json", "--read", "docs, data");
  const { files } = JSON.parse(readFileSync(join(cwd, "audit.json"), "utf8"));
  expect(readIn({ files })).toEqual(["README.md", "app.js", "old/a.js"]);
  expect(files).toContainEqual(expect.objectContaining({ reason: "Troupe's own report, baseline or dismissals" }));

  const { stdout } = await audit("--baseline", "audit.json");
  expect(JSON.stringify(simulator.requests)).not.toContain("audit.json");
  expect(stdout).toMatch(/SKIPPED AS +FILES +SIZE +LARGEST\s+test +1 +20 B +app.test.js\s+generated.*--read all/s);
});
