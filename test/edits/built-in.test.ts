import { expect, test } from "vitest";
import { findingsToFix } from "../../src/analysis/fix/choose.js";
import { renderReport } from "../../src/analysis/report/render.js";
import { applyRun } from "../../src/runtime/edits/apply-run.js";
import { estimateRun, startRun } from "../../src/runtime/runs/runs.js";
import { HAS_SANDBOX } from "../guard/support.js";
import { supervisorFor } from "../swarm/support.js";
import { edit, editing, editor, statesByLabel } from "./support.js";

async function starter(made) {
  const supervisor = await supervisorFor(made);
  const start = async (request) =>
    (await startRun(supervisor, { dir: made.dir, ...request }, { allowChecks: true })).result;
  return { supervisor, start };
}

const TABLES = ["sound", "next", "hidden", "doubted"];
const queryOf = (table) => `db.query("SELECT * FROM ${table} WHERE id = " + req.params.id)`;
const APP = `const express = require("express");
const db = require("mysql").createConnection({});
const app = express();
${TABLES.map((table) => `app.get("/${table}/:id", (req) => ${queryOf(table)});\n`).join("")}`;

test.runIf(HAS_SANDBOX)(
  "a finding is fixed only if its lead is gone and a verifier agrees, after a conflict too",
  async () => {
    const fixer = editor((prompt) => {
      const table = /"evidence":.*?FROM (\w+)/.exec(prompt)[1];
      const safe = `db.query("SELECT * FROM ${table} WHERE id = ?", [req.params.id])`;
      return [edit("app.js", queryOf(table), table === "hidden" ? queryOf(table).replace("*", "id") : safe)];
    });
    const verifier = ({ prompt }) => ({ json: { fixed: !/\n\+.*doubted/.test(prompt), reason: "Not so." } });
    const made = await editing({ "app.js": APP }, (request) =>
      (request.prompt.includes("<flaw>") ? verifier : fixer)(request),
    );
    const { start } = await starter(made);
    const found = await start({ kind: "analyze", static: true });
    await expect(findingsToFix(made, [])).rejects.toThrow("no confirmed finding");
    const ids = found.findings.toSorted((a, b) => a.line - b.line).map(({ id }) => id);
    const report = await start({ kind: "fix", findings: await findingsToFix(made, ids), check: "true" });

    expect(report.edits.tasks.map(({ finding, state, reason }) => [finding.id, reason ?? state])).toEqual([
      [ids[0], "changed"],
      [ids[1], "changed"],
      [ids[2], "The static pass still finds the flaw that it found at app.js:6."],
      [ids[3], "The verifier does not agree: Not so."],
    ]);
    expect(made.simulator.requests[0].prompt).toContain("Routes that lead here");
    expect(made.simulator.requests.filter(({ prompt }) => /<flaw>[\s\S]*\n\+.*next/.test(prompt))).toHaveLength(2);
    expect(renderReport(report, "text")).toContain("Complete: 2 of 4 findings fixed, 2 proposals");
    expect(renderReport(report, "html").match(/<details class="finding.*?line added.*?<\/details>/gs)).toHaveLength(4);
    await applyRun(made.sessionsDir, "last");
    expect(made.read("app.js").match(/= \?/g)).toHaveLength(2);
  },
);

test.runIf(HAS_SANDBOX)("a migration forks the conversation that did the first file", async () => {
  const files = { "a.js": "var a;\n", "b.js": "var b;\n", "c.js": "let c;\n", "d.py": "d = 1\n" };
  const made = await editing(
    files,
    editor((prompt) => (/change to (\w\.js)/.exec(prompt) ?? []).slice(1).map((path) => edit(path, "var", "let"))),
  );
  const { start, supervisor } = await starter(made);
  const request = { kind: "migrate" as const, prompt: "Use let.", include: ["*.js"], check: "true" };
  expect((await estimateRun(supervisor, { ...request, dir: made.dir })).expected.tasks).toBe(4);
  const report = await start(request);

  expect(statesByLabel(report)).toEqual({ "a.js": "changed", "b.js": "changed", "c.js": "unchanged" });
  const asked = made.simulator.requests.at(-1).messages.filter(({ role }) => role === "user");
  expect(asked.map(({ text }) => /Use let|to a\.js|same way/.exec(text)[0])).toEqual([
    "Use let",
    "to a.js",
    "same way",
  ]);
  expect((await estimateRun(supervisor, { ...request, dir: made.dir })).expected.tasks).toBe(0);
});
