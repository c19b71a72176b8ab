import { expect, test } from "vitest";
import { FORMATS } from "../../src/analysis/report/formats.js";
import { renderReport } from "../../src/analysis/report/render.js";
import { staticRun } from "../../src/runtime/work/static-work.js";
import { folder } from "../support/harness.js";
import { sharing } from "../swarm/sharing.js";
import { analyst, claim, SHOP } from "../swarm/support.js";

const SECRET = "Zq81xv-plum-77";
const APP = `from flask import Flask, request
import os, acme
app = Flask(__name__)
app.secret_key = "${SECRET}"
@app.route("/ping")
def ping():
    os.system("ping " + request.args["host"])
    acme.run(request.args["job"])
`;

test("a static run gives findings with traces, by a project's rules too, and no format shows a secret", async () => {
  const flowRules = { python: { sinks: [{ flaw: "code" as const, calls: "acme.run" }] } };
  const request = { kind: "analyze" as const, static: true, dir: folder({ "app.py": APP }) };
  const report = await staticRun(request, { workers: 1, flowRules });

  const found = report.findings.map(({ line, cwe, source }) => `${line} ${cwe} ${source}`);
  expect(found.sort()).toEqual(["4 CWE-798 static", "7 CWE-78 static", "8 CWE-94 static"]);
  for (const format of FORMATS) expect(await renderReport(report, format)).not.toContain(SECRET);
  const { results } = JSON.parse(await renderReport(report, "sarif")).runs[0];
  const [{ threadFlows }] = results.find(({ message }) => message.text.includes("os.system")).codeFlows;
  const lines = threadFlows[0].locations.map(({ location }) => location.physicalLocation.region.startLine);
  expect([lines[0], lines.at(-1)]).toEqual([5, 7]);
});

test("a secret that a model repeats is masked, also one that no rule knows", async () => {
  const door = 'export const door = "open-sesame-4471";';
  const findings = [
    claim({ description: `Sign a cookie with ${SECRET} first.` }),
    claim({ title: "A fixed code", cwe: "CWE-798", file: "src/door.js", line: 1, evidence: door }),
  ];
  const files = { ...SHOP, "app.py": APP, "src/door.js": door };
  const { run } = await sharing(files, analyst({ risks: () => ({ json: { findings } }) }));
  const { requests: _, ...report } = await run("analyze");

  expect(report.findings.map(({ title }) => title)).toEqual(expect.arrayContaining(["SQL injection", "A fixed code"]));
  expect(JSON.stringify(report).match(/.{40}(plum-77|sesame)/g)).toBeNull();
});
