import { describe, expect, test } from "vitest";
import { FindingList } from "../../../src/analysis/finding-list.js";
import { enclosuresOf } from "../../../src/analysis/identity/enclosures.js";
import { compareRuns } from "../../../src/analysis/tracking/comparison.js";
import { dismissalOf } from "../../../src/analysis/tracking/dismissal-file.js";
import { project } from "./support.js";

const BUILD = 'sql = "SELECT * FROM t WHERE id = " + key';
const RUN = "rows = db.run(sql)";
const FIND = `def find(key):\n    ${BUILD}\n    ${RUN}\n    log("done")\n    return rows\n`;
const OTHER = "def other():\n    return 1\n";
const SAFE = (name) => `def ${name}(html):\n    return mark_safe(html)\n\n`;
const route = (path) => `app.get("${path}", (req, res) => {\n  res.send(req.query.q);\n});\n`;
const TWO = 'def f(a, b):\n    db.run("x" + a)\n    db.run("y" + b)\n';

describe("a finding against a baseline", () => {
  test.each([
    ["moved and reindented", { "a.py": `# Top.\n${OTHER}\n${FIND.replaceAll("    ", "\t")}` }, BUILD],
    ["in a renamed file", { "lib/b.py": FIND }, BUILD],
    ["in other words, with a neighbouring CWE", { "a.py": FIND }, { evidence: BUILD, title: "Other", cwe: 943 }],
    ["quoted in part", { "a.py": FIND }, '" + key'],
    ["quoted with the lines round it", { "a.py": FIND }, `def find(key):\n${BUILD}\n${RUN}`],
    ["quoted at the next line, which runs it", { "a.py": FIND }, RUN],
    ["in a function that has changed elsewhere", { "a.py": FIND.replace("done", "over") }, BUILD],
  ])("is known, with the same id, when %s", (_, files, claim) => {
    const { audit } = project();
    const [first] = audit({ "a.py": FIND }, [BUILD]).findings;
    const later = audit(files, [claim], { baselineFindings: [first] });
    expect(later).toMatchObject({
      findings: [],
      baselined: 1,
      comparison: { stillThere: [{ id: first.id }], fixed: [] },
    });
    expect(later.tracker.isNew(later.found[0])).toBe(false);
    expect(audit(files, [claim]).findings[0].id).toBe(first.id);
  });

  test.each([
    ["another kind of flaw", FIND, BUILD, { "a.py": FIND }, { evidence: BUILD, cwe: 79 }],
    ["a copy of the file", FIND, BUILD, { "b.py": FIND, "a.py": FIND }, BUILD],
    ["an unrelated line beside it", TWO, 'db.run("x" + a)', { "a.py": TWO }, 'db.run("y" + b)'],
    ["a next line that was written since", FIND, BUILD, { "a.py": FIND.replace(RUN, "go(sql + b)") }, "go(sql + b)"],
    ["another part of the line", "f(a); g(b)\n", "f(a)", { "a.py": "f(a); g(b)\n" }, "g(b)"],
    ["the same line in a new function", SAFE("old"), "mark_safe", { "a.py": SAFE("new") + SAFE("old") }, "mark_safe"],
    ["the same line in a new handler", route("/a"), "res.send", { "a.py": route("/b") + route("/a") }, "res.send"],
  ])("is new when it is %s", (_, before, known, files, claim) => {
    const { audit } = project();
    const baselineFindings = audit({ "a.py": before }, [known]).findings;
    const later = audit(files, [claim], { baselineFindings });
    expect(later).toMatchObject({ findings: [{ baselineState: "new" }], baselined: 0 });
    expect(later.findings[0].id).not.toBe(baselineFindings[0].id);
    expect(later.tracker.isNew(later.found[0])).toBe(true);
  });

  test.each([
    ["this release", (finding) => finding],
    ["the first release", ({ anchor: _, id: __, ...finding }) => finding],
  ])("from %s, a known line hides itself and not its copy in a new function above", (_, stored) => {
    const { audit } = project();
    const baselineFindings = audit({ "a.py": SAFE("old") }, ["return mark_safe(html)"]).findings.map(stored);
    const claims = [2, 5].map((line) => ({ evidence: "return mark_safe(html)", line, cwe: 564 }));
    const later = audit({ "a.py": SAFE("new") + SAFE("old") }, claims, { baselineFindings });
    expect(later).toMatchObject({ findings: [{ line: 2 }], comparison: { stillThere: [{ line: 5 }] } });
  });

  test("one wide quotation hides one flaw, and not two", () => {
    const { audit } = project();
    const baselineFindings = audit({ "a.py": TWO }, [TWO]).findings;
    const later = audit({ "a.py": TWO }, ['db.run("x" + a)', 'db.run("y" + b)'], { baselineFindings });
    expect(later).toMatchObject({ findings: [{ line: 3 }], baselined: 1 });
  });

  test("two flaws with no CWE on one line are two, and the low one's baseline does not hide the high one", () => {
    const { audit } = project();
    const low = { evidence: RUN, cwe: null, severity: "low", title: "Errors are swallowed" };
    const high = { evidence: RUN, cwe: null, severity: "high", title: "Any user's rows are returned" };
    const { findings } = audit({ "a.py": FIND }, [high, low]);
    expect(new Set(findings.flatMap(({ id, fingerprint }) => [id, fingerprint])).size).toBe(4);
    const known = audit({ "a.py": FIND }, [low]).findings;
    for (const request of [{ baselineFindings: known }, { baseline: [known[0].fingerprint] }])
      expect(audit({ "a.py": FIND }, [high, low], request)).toMatchObject({
        findings: [{ severity: "high" }],
        baselined: 1,
      });
    expect(audit({ "a.py": FIND }, [high], { baselineFindings: known }).findings).toHaveLength(1);
  });
});

describe("a finding that is not reported again", () => {
  const mended = FIND.replace(BUILD, 'sql = bind("SELECT * FROM t WHERE id = ?", key)');
  const unread = { files: [{ path: "a.py", state: "pending", reason: "no budget" }] };
  test.each([
    ["fixed", "its line is mended", { "a.py": mended }, {}],
    ["fixed", "its function has gained a guard", { "a.py": `@staff_only\n${FIND}` }, {}],
    ["fixed", "its file is deleted", { "b.py": OTHER }, {}],
    ["stillThere", "nothing has changed", { "a.py": FIND }, {}],
    ["stillThere", "another function and a comment have changed", { "a.py": `${FIND}    # Note.\n${OTHER}` }, {}],
    ["stillThere", "its file is renamed", { "b.py": FIND + OTHER }, {}],
    ["notLookedAt", "its changed file was not read", { "a.py": mended }, unread],
    ["notLookedAt", "only the static pass ran", { "a.py": mended }, { kind: "analyze", model: null }],
    [
      "notLookedAt",
      "a review saw another line of it change",
      { "a.py": FIND.replace("done", "x") },
      { kind: "review" },
    ],
  ])("is %s when %s, in a run and in a comparison alike", (state, _, files, run) => {
    const { audit } = project();
    const baselineFindings = audit({ "a.py": FIND }, [BUILD]).findings;
    const expected = { stillThere: [], fixed: [], notLookedAt: [], [state]: [{ id: baselineFindings[0].id }] };
    expect(audit(files, [], { baselineFindings }, run).comparison).toMatchObject(expected);
    expect(compareRuns(baselineFindings, audit(files, [], {}, run))).toMatchObject({ new: [], ...expected });
  });
});

describe("a dismissal", () => {
  test.each([
    [undefined, { "b.py": `${OTHER}\n${FIND}` }, "2999-01-01"],
    ["changed", { "a.py": FIND.replace("done", "over") }, undefined],
    ["expired", { "a.py": FIND }, "2020-01-01"],
  ])("has lapsed: %s", (lapsed, files, until) => {
    const { audit } = project();
    const [finding] = audit({ "a.py": FIND }, [BUILD]).findings;
    const later = audit(files, [RUN], { dismissals: [{ ...dismissalOf(finding, { reason: "Staff only." }), until }] });
    const [listed, other] = lapsed ? [later.findings, later.dismissed] : [later.dismissed, later.findings];
    expect([listed.length, other.length, listed[0].id]).toEqual([1, 0, finding.id]);
    expect(listed[0].dismissal).toEqual({ reason: "Staff only.", until, lapsed });
    expect(later.tracker.isNew(later.found[0])).toBe(lapsed !== undefined);
  });
});

describe("a verifier's duplicate", () => {
  const files = { "a.py": FIND, "view.py": "def show(request):\n    return find(request.id)\n" };
  const claims = [BUILD, { file: "view.py", evidence: "find(request.id)", severity: "critical" }];
  const listOf = ({ tracker, found }) => {
    const list = new FindingList(tracker);
    for (const finding of found) list.add(finding);
    return list;
  };

  test("becomes one finding with both places and the gravest severity, which a baseline knows by either", () => {
    const { audit } = project();
    const run = audit(files, claims);
    const list = listOf(run);
    list.judge(run.found[0], { verdict: "confirmed", reason: "Yes.", severity: "medium" });
    expect(list.findings[0]).toMatchObject({ severity: "medium", reportedSeverity: "high" });
    list.merge(run.found[1], run.found[0]);
    expect(list.findings).toMatchObject([
      { file: "a.py", severity: "critical", status: "confirmed", otherPlaces: [{ file: "view.py", line: 2 }] },
    ]);
    for (const again of [claims, [claims[0]], [claims[1]]])
      expect(audit(files, again, { baselineFindings: list.findings })).toMatchObject({
        findings: [],
        comparison: { fixed: [] },
      });
  });

  test("is never merged into a refuted or a dismissed finding", () => {
    const { audit } = project();
    const run = audit(files, claims);
    const dismissals = [
      dismissalOf(
        run.findings.find(({ file }) => file === "a.py"),
        { reason: "No." },
      ),
    ];
    const [refuted, dismissed] = [listOf(run), listOf(audit(files, claims, { dismissals }))];
    refuted.judge(run.found[0], { verdict: "refuted", reason: "No." });
    for (const list of [refuted, dismissed]) {
      expect(list.merge(run.found[1], run.found[0])).toEqual([]);
      expect(list.findings).toHaveLength(2);
    }
  });
});

test.each([
  ["class A:\n  @guard\n  def f(\n    x,\n  ):\n    if x:\n      go()\n", ["A 1-7", "A.f 2-7"]],
  ["module M\n  def self.f?(x)\n    go\n  end\nend\n", ["M 1-5", "M.f? 2-4"]],
  ["class C\n{\n  [Authorize]\n  public int F(int a)\n  {\n    return a;\n  }\n}\n", ["C 1-8", "C.F 3-7"]],
  ["static char *f(int a) {\n  while (a) {\n    g();\n  }\n}\n", ["f 1-5"]],
  ['router.post(\n  "/pay",\n  async (req) => {\n    db.query("x", () => {});\n  },\n);\n', ["router.post /pay 1-6"]],
  ["services:\n  db:\n    password: x\n", ["services 1-3", "services.db 2-3"]],
])("without a parser, indentation gives the functions of %j", (text, expected) => {
  expect(enclosuresOf(text.split("\n"), []).map(({ name, line, endLine }) => `${name} ${line}-${endLine}`)).toEqual(
    expected,
  );
});
