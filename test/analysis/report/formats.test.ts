import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { FORMATS } from "../../../src/analysis/report/formats.js";
import { renderEstimate, renderReport } from "../../../src/analysis/report/render.js";
import {
  MAX_SARIF_BYTES,
  MAX_SARIF_MESSAGE_LENGTH,
  MAX_SARIF_RESULTS,
} from "../../../src/analysis/report/sarif-parts.js";
import { wrap } from "../../../src/analysis/report/terminal.js";
import { finding, HOSTILE, incompleteReport, report, reportFullOf, route, usage } from "../../support/reports.js";
import { validSarif } from "../../support/sarif.js";

const HIDDEN = /[^\P{Cc}\t\n]|[\u202a-\u202e]/u;
const anyText = fc.string({ unit: fc.constantFrom(..."<>&\"'`|\\[]*#- \n\r\t\x1b\x9bax"), maxLength: 30 });

function staticReport(routes) {
  return report({ kind: "analyze", plan: "analyze", session: null, model: null, findings: [], phases: [], routes });
}

describe.each(FORMATS.filter((format) => format !== "patch"))("%s", (format) => {
  test.each(["analyze", "audit", "swarm"])("holds no control character from the text of %s", (kind) => {
    const rendered = renderReport(reportFullOf(HOSTILE, kind), format);
    expect(rendered).not.toMatch(HIDDEN);
    expect(rendered).toContain("u001b");
  });
});

test("a patch keeps every byte, except on a terminal", () => {
  const edited = report({ edits: { patch: HOSTILE, files: [], tasks: [] } });
  expect(renderReport(edited, "patch")).toBe(HOSTILE);
  expect(renderReport(edited, "patch", { width: 80, color: false })).not.toMatch(HIDDEN);
});

test.each(["text", "markdown", "html"] as const)("in %s, an incomplete run does not look clean", (format) => {
  const rendered = renderReport(incompleteReport(), format);
  for (const words of ["Incomplete", "troupe resume audit-1 --budget 10", "src/a b.ts", "The model refused."]) {
    expect(rendered).toContain(words);
  }
  expect(rendered).not.toContain("No findings");
  expect(renderReport(report({ findings: [] }), format)).toContain("No findings");
});

test("JSON gives back exactly what went in", () => {
  const hostile = reportFullOf(HOSTILE);
  expect(JSON.parse(renderReport(hostile, "json"))).toEqual(hostile);
});

describe("text", () => {
  test("the route table lines up by file, names shared guards once, and points out a missing one", () => {
    const routes = [
      route("GET", "/users/:id", { line: 9, guards: ["cors", "auth"] }),
      route("DELETE", "/users/:id", { line: 120, guards: ["cors"], missingGuards: ["auth"] }),
      route("POST", "/<?base>/login", {
        file: "src/a.ts",
        handler: "login",
        guards: ["cors"],
        unresolved: "No value.",
      }),
    ];
    expect(renderReport(staticReport(routes), "text")).toMatchInlineSnapshot(`
      "Troupe analyze: shop
      static pass only · 1 file · 1m 00s

      Routes  3, Express
          METHOD  PATH            LINE  HANDLER  GUARDS
        src/a.ts
          POST    /<?base>/login     1  login

        src/users.ts
          GET     /users/:id         9           auth
          DELETE  /users/:id       120           (lacks auth)

        In front of every route: cors.

        Access: No guard was seen that checks access. Checks inside a handler are not counted.

      Missing guards  1
        DELETE /users/:id  src/users.ts:120
          Its siblings have auth.

      Paths not known in full  1
        POST /<?base>/login  src/a.ts:1
          No value.

      Files  1 done

      Complete: 3 routes (1 missing a guard), 1 file read.
      "
    `);
  });

  test("colour adds nothing but colour", () => {
    const [plain, painted] = [false, true].map((color) =>
      renderReport(reportFullOf(HOSTILE), "text", { width: 80, color }),
    );
    expect(painted).not.toBe(plain);
    expect(stripVTControlCharacters(painted)).toBe(plain);
  });

  test("in a narrow terminal the guards go under their route", () => {
    const guards = ["requireLogin", "requireRole(admin)", "limitRate"];
    const routes = [route("GET", "/api/organisations/:id/members", { guards }), route("GET", "/")];
    const lines = renderReport(staticReport(routes), "text", { width: 60, color: false }).split("\n");
    expect(lines.filter((line) => line.length > 60)).toEqual([]);
    expect(lines.map((line) => line.trim())).toContain(guards.join(", "));
  });

  test("guards that a file's routes share are named once, without long arguments", () => {
    const guards = ["a", "b", `limit(${"x".repeat(50)})`];
    const routes = [
      route("GET", "/1", { guards }),
      route("GET", "/2", { guards: [...guards, "own"] }),
      route("GET", "/", { file: "z" }),
    ];
    expect(renderReport(staticReport(routes), "text")).toMatch(
      /users\.ts\s+In front of each: a, b, limit\(…\)\.\s+GET +\/1 +1\s+GET +\/2 +1 +own\n/,
    );
  });

  test("wrapping loses no word", () => {
    const words = (text) => text.split(/\s+/).filter(Boolean);
    const property = fc.property(fc.lorem({ maxCount: 40 }), fc.integer({ min: 1, max: 40 }), (text, width) => {
      expect(words(wrap(text, width).join("\n"))).toEqual(words(text));
    });
    fc.assert(property, { seed: 1 });
  });

  test("a plan's empty lists of findings come down to one line", () => {
    const outputs = { find: [{ item: { path: "a.ts" }, ok: true, output: { findings: [] } }] };
    const text = renderReport(report({ kind: "swarm", findings: [], outputs }), "text");
    expect(text).toContain("No findings.");
    expect(text).not.toContain("a.ts");
  });

  test("a query prints its answer and nothing else", () => {
    const query = (answer) => renderReport(report({ kind: "query", outputs: { answer } }), "text");
    expect(query("Yes\x1b.")).toBe("Yes\\u001b.\n");
    expect(JSON.parse(query({ score: 7 }))).toEqual({ score: 7 });
  });

  test("a plan's own outputs are printed, and an unknown price is not a zero", () => {
    const outputs = { intro: "Hello.", each: [{ item: { path: "a.ts" }, ok: true, output: { score: 7 } }] };
    const text = renderReport(report({ kind: "swarm", findings: [], outputs, usage: usage(10, null) }), "text");
    expect(text).toMatch(/intro\n {2}Hello\.\n\neach\n {2}a\.ts\s+\{\s+"score": 7/);
    expect(text).toContain("cost unknown");
    expect(text).not.toContain("No findings");
  });
});

describe("markdown", () => {
  const outsideCode = (markdown) =>
    markdown.replace(/^(`{3,})\n[\s\S]*?\n\1$/gm, "").replace(/\\.|(`+)(?!`).*?(?<!`)\1(?!`)/g, "");

  test("no text can open a tag, a link, a heading or a fence", () => {
    const headings = (text) => outsideCode(renderReport(reportFullOf(text), "markdown")).match(/^#/gm).length;
    const expected = headings("x");
    const property = fc.property(anyText, (text) => {
      expect(outsideCode(renderReport(reportFullOf(`x${text}`), "markdown"))).not.toMatch(/[<[`]/);
      expect(headings(`x${text}`)).toBe(expected);
    });
    fc.assert(property, { seed: 1, numRuns: 100, examples: [[HOSTILE]] });
  });

  test("a name after @ notifies nobody", () => {
    expect(renderReport(report({ summary: "Ask @admin." }), "markdown")).not.toContain("@admin");
  });
});

describe("sarif", () => {
  const runOf = (given) => validSarif(given).runs[0];

  test("carries each standing finding with its rule, place and fingerprint", () => {
    const findings = [
      finding(),
      finding({ fingerprint: "f2", cwe: null, severity: "low" }),
      finding({ status: "refuted" }),
    ];
    const { results, tool, invocations } = runOf(report({ findings }));
    expect(results.map(({ partialFingerprints }) => partialFingerprints["troupe/v1"])).toEqual(["f1", "f2"]);
    expect(results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id)).toEqual(["CWE-89", "finding"]);
    expect(results[0].locations[0].physicalLocation).toMatchObject({
      artifactLocation: { uri: "src/users.ts" },
      region: { startLine: 12 },
    });
    expect(invocations[0].executionSuccessful).toBe(true);
  });

  test("carries an incomplete run's failure and the files that were not read", () => {
    const [{ executionSuccessful, toolExecutionNotifications: notes }] = runOf(incompleteReport()).invocations;
    expect(executionSuccessful).toBe(false);
    expect(notes[0]).toMatchObject({
      level: "error",
      message: { text: expect.stringContaining("budget has run out") },
    });
    expect(notes[1].locations[0].physicalLocation.artifactLocation.uri).toBe("src/a%20b.ts");
  });

  test("has one rule for a CWE at any severity, with its help, and a trace as a code flow", () => {
    const trace = [{ file: "src/app.ts", line: 2, note: "GET /users" }];
    const { results, tool } = runOf(report({ findings: [finding({ trace }), finding({ severity: "low" })] }));
    expect(tool.driver.rules).toMatchObject([{ id: "CWE-89", help: {}, fullDescription: {} }]);
    expect(results.map(({ level }) => level)).toEqual(["error", "note"]);
    expect(results[0].codeFlows[0].threadFlows[0].locations).toMatchObject([
      { location: { message: { text: "GET /users" } } },
    ]);
  });

  test("stays within the limits of GitHub and GitLab, and says what it left out", () => {
    const long = runOf(report({ findings: [finding({ description: "[{".repeat(3000) })] }));
    expect(long.results[0].message.text.length).toBeLessThanOrEqual(MAX_SARIF_MESSAGE_LENGTH);
    const many = (count, rest) => renderReport(report({ findings: Array(count).fill(finding(rest)) }), "sarif");
    expect(many(MAX_SARIF_RESULTS + 1)).toContain('"1 of the least grave results are left out');
    const large = many(120, { verification: "x".repeat(100_000) });
    expect([large.length < MAX_SARIF_BYTES, large.includes("results are left out")]).toEqual([true, true]);
  });

  test("text makes no link and no placeholder", () => {
    const { text } = runOf(reportFullOf(HOSTILE)).results[0].message;
    expect(text).toContain("\\[a\\](http://127.0.0.1/)");
    expect(text).toContain("{{0}}");
  });
});

describe("openapi", () => {
  const documentOf = (...routes) => JSON.parse(renderReport(staticReport(routes), "openapi"));

  test.each([
    ["/a/:id/:tab?", "/a/{id}/{tab}"],
    ["/a/:id(\\d+)", "/a/{id}"],
    ["/a/:id{[0-9]{2}}", "/a/{id}"],
    ["/a{/:id}", "/a/{id}"],
    ["/a/{id:[0-9]{1,4}}/{rest...}", "/a/{id}/{rest}"],
    ["a/<int:pk>/<slug>/", "/a/{pk}/{slug}/"],
    ["/a/[id]/[[...rest]]", "/a/{id}/{rest}"],
    ["/a/*/b/*", "/a/{rest}/b/{rest2}"],
    ["/<?config.prefix>/a/{$}", "/{unresolved}/a/"],
  ])("%s becomes %s, with its parameters declared", (path, template) => {
    const { paths } = documentOf(route("GET", path));
    expect(Object.keys(paths)).toEqual([template]);
    expect(paths[template].get.parameters.map(({ name }) => `{${name}}`)).toEqual(template.match(/\{\w+\}/g));
  });

  test("no route is lost, and none hides another", () => {
    const document = documentOf(
      route("ANY", "/a/:x", { line: 1 }),
      route("GET", "/a/:id", { line: 2 }),
      route("WS", "/a"),
    );
    const item = document.paths["/a/{id}"];
    expect(Object.keys(document.paths)).toHaveLength(1);
    expect([item.get, item.post].map((operation) => operation["x-troupe"].source)).toEqual([
      "src/users.ts:2",
      "src/users.ts:1",
    ]);
    expect(document["x-troupe-other-routes"]).toMatchObject([{ method: "WS" }]);
  });
});

test("an estimate leads with the cost, its range and the budget that finishes, and shows no ceiling", () => {
  const outlook = {
    expected: { tasks: 40, tokens: 2_000_000, usd: 7.5, minutes: 4 },
    ceiling: { tasks: 40, tokens: 9_000_000, usd: 60, minutes: 30 },
    reusedTasks: 3,
    reuseSavedUsd: 0.5,
    cacheSavedUsd: 2,
  };
  const phases = [{ id: "find", model: "m", ...outlook }];
  const estimate = {
    ...outlook,
    plan: "audit",
    model: "m",
    budget: { usd: 5 },
    phases,
    likely: { low: { tokens: 1e6, usd: 5, minutes: 3 }, high: { tokens: 4e6, usd: 15, minutes: 9 } },
    enough: { usd: 18, tokens: 5e6 },
    byFolder: [{ name: "api/", files: 12, tokens: 2e6, usd: 7 }],
    assumptions: ["Short replies."],
    notices: [],
  };
  expect(renderEstimate(estimate, "text")).toMatchInlineSnapshot(`
    "Estimate for audit
    m · 40 tasks · no model was called

    The run
                                   COST    TOKENS              TIME
      Expected                    $7.50        2M            4m 00s
      Likely            $5.00 to $15.00  1M to 4M  3m 00s to 9m 00s
      Budget to finish           $18.00        5M

    By phase
      PHASE  TASKS  REUSED  TOKENS   COST    TIME
      find      40       3      2M  $7.50  4m 00s

      The prompt cache should save $2.00. Reuse should save $0.50.

    Reading, by folder
      FOLDER  FILES  TOKENS   COST
      api/       12      2M  $7.00

    Assumed
      • Short replies.

    Expect about $7.50 (likely $5.00 to $15.00) and 4m 00s.
    The run would stop early, at its budget of $5.00. To finish in one go, give --budget 18.
    "
  `);
  expect(renderEstimate(estimate, "markdown")).toContain("| `find` | 40 | 3 | 2M |");
  expect(renderEstimate(estimate, "html")).toContain("Short replies.");
});

test("codequality has an issue for each standing finding, and one for an incomplete run", () => {
  const findings = [finding({ id: "a1" }), finding({ status: "refuted" })];
  expect(JSON.parse(renderReport(incompleteReport({ findings }), "codequality"))).toMatchObject([
    { check_name: "incomplete-run" },
    {
      check_name: "CWE-89",
      fingerprint: "a1",
      severity: "critical",
      location: { path: "src/users.ts", lines: { begin: 12 } },
    },
  ]);
});

test.each(["text", "markdown", "html", "sarif", "codequality"])("%s tells what each verifier did", (format) => {
  const said = (rest) => renderReport(report({ findings: [finding(rest)] }), format);
  expect(said({ status: "unverified" })).toContain("not verified");
  expect(said({ status: "unverified", undecided: true })).toContain("could not decide");
  expect(said({ status: "unverified", undecided: true }).replace(/<fieldset.*/g, "")).not.toContain("not verified");
  expect(said({ reportedSeverity: "low" })).toContain("changed the severity from low");
});
