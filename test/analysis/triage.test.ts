import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readBaseline } from "../../src/analysis/baseline.js";
import { renderReport } from "../../src/analysis/report/render.js";
import { resolvePaths } from "../../src/analysis/triage/alert-paths.js";
import { MAX_ALERTS } from "../../src/analysis/triage/alerts.js";
import { readScan, scanOf } from "../../src/analysis/triage/read-sarif.js";
import { startRun } from "../../src/runtime/runs/runs.js";
import { folder, simulate } from "../support/harness.js";
import { validSarif } from "../support/sarif.js";
import { phaseOf, SHOP, supervisorFor } from "../swarm/support.js";

function alert(ruleId, uri, startLine = 3, rest = {}) {
  const artifactLocation = typeof uri === "string" ? { uri } : uri;
  const locations = [{ physicalLocation: { artifactLocation, region: { startLine } } }];
  return { ruleId, message: { text: `About ${ruleId}.` }, locations, ...rest };
}

function log(results, rest = {}) {
  const rules = [{ id: "sql", properties: { tags: ["CWE-89: Injection"], "security-severity": "9.1" } }];
  return { version: "2.1.0", runs: [{ tool: { driver: { name: "Scanner", rules } }, results, ...rest }] };
}

test("every alert ends in a state, and is written back under its own rule", async () => {
  const files = { ...SHOP, "test/a b.js": "check(1);\n", ".env": "A=hunter2\n", "old/x.js": "x();\n" };
  const [dir, home] = [folder(files), folder()];
  const results = [
    alert("sql", "file:///home/runner/work/shop/src/users.js", 3, { partialFingerprints: { own: "1" } }),
    alert("sql", "src/users.js", "3"),
    alert("noise", { uri: "users.js", uriBaseId: "SRC" }),
    alert("unsure", "test/a%20b.js", 1),
    alert("sql", "src/gone.js"),
    alert("sql", "src/app.js", 99),
    alert("key", ".env", 1),
    alert("sql", "old/x.js", 1),
    alert("sql", "src/app.js", 1, { suppressions: [{ kind: "inSource" }] }),
  ];
  const originalUriBaseIds = { SRC: { uri: "src/", uriBaseId: "TOP" }, TOP: { uri: "file:///C:/build/" } };
  const simulator = await simulate(({ prompt }) => {
    const verdict = prompt.includes("About sql")
      ? "confirmed"
      : prompt.includes("About noise")
        ? "refuted"
        : "uncertain";
    return { json: { verdict, reason: "I looked." } };
  });
  const supervisor = await supervisorFor({ simulator, sessionsDir: join(home, "s"), reuseDir: join(home, "r") });
  const scan = scanOf(log(results, { originalUriBaseIds }));
  const triage = async (more) =>
    (await startRun(supervisor, { kind: "triage", dir, scan, exclude: ["old"], ...more })).result;

  const unpaid = await triage({ budget: { usd: 0.000001 } });
  expect([unpaid.incomplete.kind, unpaid.triage.alerts[0].state]).toEqual(["budget", "not-verified"]);

  const report = await triage({ failOn: "critical" });
  const states = "confirmed confirmed refuted undecided not-found not-found not-read excluded suppressed".split(" ");
  expect(report).toMatchObject({ complete: true, failOn: { reached: true } });
  expect(report.triage.alerts.map(({ state }) => state)).toEqual(states);
  expect(simulator.requests.map(phaseOf)).toEqual(["verify", "verify", "verify"]);
  expect(JSON.stringify(simulator.requests)).not.toContain("hunter2");
  const [{ tool, results: written }] = validSarif(report).runs;
  expect(tool.driver.name).toBe("Scanner");
  expect(written.map(({ ruleId, properties }) => [ruleId, properties.verdict])).toEqual(
    results.map(({ ruleId }, index) => [ruleId, states[index]]),
  );
  expect(written[0].partialFingerprints.own).toBe("1");
  expect(written[2].suppressions).toMatchObject([{ justification: "I looked." }]);
  for (const format of ["text", "markdown", "html"]) expect(renderReport(report, format)).toContain("src/gone.js");

  const saved = join(home, "triaged.sarif");
  writeFileSync(saved, renderReport(report, "sarif"));
  const again = await triage(await readBaseline(saved));
  expect(again.findings).toEqual([]);
  expect(again.triage.alerts.slice(0, 4).map(({ state }) => state)).toEqual([
    "in-baseline",
    "in-baseline",
    "refuted",
    "in-baseline",
  ]);
  expect(simulator.requests).toHaveLength(3);
  expect((await triage({ dir: home })).incomplete.message).toContain("name the folder that was scanned");
});

test.each([
  [
    ["./src/a.js", "/work/shop/index.js"],
    ["src/a.js", "index.js"],
  ],
  [
    ["C:\\build\\src\\a.js", "/ci/x/src/a.js"],
    ["src/a.js", "src/a.js"],
  ],
  [
    ["shop/src/a.js", "shop/index.js"],
    ["src/a.js", "index.js"],
  ],
  [["a.js"], ["src/a.js"]],
  [
    ["/ci/src/a.js", "/ci/lib/index.js"],
    ["src/a.js", undefined],
  ],
  [
    ["src/a.js", "lib/index.js", "../../etc/hosts"],
    ["src/a.js", undefined, undefined],
  ],
  [["/work/shop/lib/index.js"], [undefined]],
])("the paths %j mean %j", (paths, files) => {
  const resolved = resolvePaths(paths, "/work/shop", ["index.js", "src/a.js"]);
  expect(paths.map((path) => resolved.get(path))).toEqual(files);
});

test("a rule in an extension, a message by id, an artifact by index and a code flow are read", () => {
  const rule = {
    id: "js/xss",
    messageStrings: { m: { text: "From [{0}](1)." } },
    properties: { tags: ["external/cwe/cwe-079"] },
  };
  const [location] = alert("", { index: 0 }).locations;
  const result = {
    rule: { index: 0, toolComponent: { index: 0 } },
    level: "error",
    message: { id: "m", arguments: ["the query"] },
    locations: [location],
    codeFlows: [{ threadFlows: [{ locations: [{ location }] }] }],
  };
  const tool = { driver: { name: "CodeQL" }, extensions: [{ name: "queries", rules: [rule] }] };
  expect(scanOf(log([result], { tool, artifacts: [{ location: { uri: "a.js" } }] })).alerts).toMatchObject([
    {
      ruleId: "js/xss",
      message: "From the query.",
      cwe: "CWE-79",
      severity: "high",
      flow: [{ path: "a.js", line: 3 }],
    },
  ]);
});

test.each([
  ["", "is empty"],
  ['{"runs": [', "not JSON"],
  ['{"results": []}', "not SARIF"],
  [JSON.stringify({ ...log([]), version: "1.0.0" }), "only SARIF 2.1.0"],
  [JSON.stringify(log(null)), "no list of results"],
  [JSON.stringify(log(Array(MAX_ALERTS + 1).fill({}))), "more than 25000"],
])("a broken file is refused with its cause: %#", async (text, cause) => {
  await expect(readScan(join(folder({ "a.sarif": text }), "a.sarif"))).rejects.toThrow(cause);
});

test("another scanner's SARIF is refused as a baseline, and never taken as empty", async () => {
  const dir = folder({ "a.sarif": JSON.stringify(log([alert("sql", "a.js", 1, { fingerprints: { own: "1" } })])) });
  await expect(readBaseline(join(dir, "a.sarif"))).rejects.toThrow(/Scanner wrote it.*troupe triage/);
});

test("a rule whose help link is no address, as a request may give it, does not cost the SARIF report", () => {
  const rules = ["see the wiki", "https://example.com/sql"].map((helpUri, id) => ({ id: `${id}`, helpUri, tags: [] }));
  const triage = { scanners: [{ name: "Scanner", rules }], alerts: [] };
  const [{ tool }] = JSON.parse(renderReport({ triage, findings: [], notices: [], files: [] }, "sarif")).runs;
  expect(tool.driver.rules.map(({ helpUri }) => helpUri)).toEqual([undefined, "https://example.com/sql"]);
});
