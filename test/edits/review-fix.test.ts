import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runProgram } from "../../src/cli/program.js";
import { settingsSchema } from "../../src/config/settings.js";
import { applyRun } from "../../src/runtime/edits/apply-run.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { flagsFor } from "../support/cli.js";
import { folder } from "../support/harness.js";
import { analyst, FLAW, SHOP } from "../swarm/support.js";
import { edit, editing, editor } from "./support.js";

const SAFE = "db.query('SELECT * FROM users WHERE id = ?', [req.params.id])";

/** Runs the command in this process, and takes back what it does to a process: its exit code and signal handlers. */
async function troupe(args: string[]) {
  const handlers = ["SIGINT", "SIGTERM"].map((signal) => ({ signal, before: process.listeners(signal) }));
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    process.exitCode = undefined;
    for (const { signal, before } of handlers)
      for (const handler of process.listeners(signal)) if (!before.includes(handler)) process.off(signal, handler);
  });
  await runProgram(args);
  return { code: process.exitCode, stderr: write.mock.calls.map(([text]) => text).join("") };
}

test.runIf(HAS_SANDBOX)(
  "review --fix makes a patch for what it confirms, and the review's exit code stands",
  async () => {
    const reviewer = analyst();
    const fixer = editor(() => [edit("src/users.js", FLAW, SAFE)]);
    const { dir, simulator, read } = await editing({ ...SHOP, "src/users.js": "" }, (request) => {
      if (request.prompt.includes("<flaw>")) return { json: { fixed: true, reason: "The id is bound." } };
      const mayEdit = request.tools.includes("edit_file");
      return mayEdit ? fixer(request) : reviewer(request);
    });
    writeFileSync(join(dir, "src/users.js"), SHOP["src/users.js"]);
    const home = folder();
    vi.stubEnv("HOME", home);

    const fixing = ["--fix", "--check", "true"];
    const reporting = ["--fail-on", "high", "--output", join(home, "review.json")];
    const { code, stderr } = await troupe([
      "review",
      dir,
      "--base",
      "HEAD",
      ...fixing,
      ...reporting,
      ...flagsFor(simulator),
    ]);

    expect(stderr).toContain("1 of 1 finding fixed");
    expect(code).toBe(1);
    expect(read("src/users.js")).toContain(FLAW);
    await applyRun(settingsSchema.parse({}).sessionsDir, "last");
    expect(read("src/users.js")).toContain(SAFE);
  },
);
