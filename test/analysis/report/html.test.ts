import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { renderEstimate, renderReport } from "../../../src/analysis/report/render.js";
import { markdownView } from "../../../src/analysis/report/views/markdown.js";
import { workingTimeOf } from "../../../src/analysis/report/working-time.js";
import { formatUsd } from "../../../src/contracts/format.js";
import { resumeRun } from "../../../src/runtime/runs/runs.js";
import { accessibilityProblems, browserTest, useBrowser } from "../../support/browser.js";
import { folder } from "../../support/harness.js";
import { finding, HOSTILE, incompleteReport, report, reportFullOf, route, usage } from "../../support/reports.js";
import { sharing } from "../../swarm/sharing.js";
import { analyst, SHOP, supervisorFor } from "../../swarm/support.js";

const DAY_MS = 24 * 3600 * 1000;
/** The width between the margins of A4. */
const PAPER = { width: 688, height: 1000 };
const LONG = "someVeryLongName".repeat(12);

const newPage = useBrowser();

/** Saves a report, or the markup of one, and opens the file. */
async function saved(content, { hash = "", ...options } = {}) {
  const markup = typeof content === "string" ? content : renderReport(content, "html");
  const url = pathToFileURL(join(folder({ "r.html": markup }), "r.html")).href;
  const opened = await newPage(options);
  await opened.page.goto(url + hash);
  return { ...opened, url };
}

const titlesOn = (page) => page.locator(".finding:visible summary > b").allTextContents();
const chipsOn = (page) => page.locator(".chip:visible").allTextContents();
const sectionOf = (page, title) => page.locator("section", { has: page.locator("h2", { hasText: title }) });

/** The elements whose text reaches past the window or is cut off by their own box. */
function cutOff(page) {
  return page.evaluate(() =>
    [...document.querySelectorAll("td, pre, p, li, summary, .card")]
      .filter((each) => each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1)
      .map((each) => each.outerHTML.slice(0, 80)),
  );
}

function titled(title, rest) {
  return finding({ id: title, fingerprint: title, title, ...rest });
}

const MIXED = report({
  findings: [
    titled("guess", { severity: "critical", status: "unverified", undecided: true, verification: "No way to tell." }),
    titled("query", { baselineState: "new", trace: [{ file: "src/app.ts", line: 3, note: "req.query is read" }] }),
    titled("link", { severity: "low", reportedSeverity: "medium", description: "An open **redirect**." }),
    titled("wrong", { severity: "medium", status: "refuted", verification: "It is escaped." }),
  ],
  dismissed: [titled("known", { severity: "info", dismissal: { reason: "Staff only." } })],
});

const CROWDED = report({
  findings: Array.from({ length: 60 }, (_, index) =>
    titled(`flaw${index}`, { description: `Text ${index}.`, code: { startLine: 12, lines: [`${LONG}(${LONG});`] } }),
  ),
  routes: [route("DELETE", `/${LONG}`, { handler: LONG, guards: ["requireLogin", LONG] }), route("GET", "/")],
});

browserTest("the report is one offline file, in light and dark, in which all text stays text", async () => {
  const viewport = { width: 390, height: 800 };
  const { page, problems, requests, url } = await saved(reportFullOf(HOSTILE), { viewport });

  expect(await page.locator('img, main script, a:not([href^="#"])').count()).toBe(0);
  expect((await titlesOn(page))[0]).toContain('<img src=x onerror="document.title=1">');
  expect(await page.locator(".file-groups li").textContent()).toContain("</script> \\u001b[2J");
  for (const part of [".excerpt .marked", ".costs rect", ".timeline rect.failed"]) {
    expect(await page.locator(part).first().isVisible(), part).toBe(true);
  }
  expect(await cutOff(page)).toEqual([]);

  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  expect(requests).toEqual([url]);
  expect(problems).toEqual([]);
  expect(await accessibilityProblems(page)).toEqual([]);
  await expect(page.addScriptTag({ content: "document.title = 1" })).rejects.toThrow("Content Security Policy");
});

test("a model's Markdown is rendered, apart from what could load, link or lose something", () => {
  const shown = (text) => markdownView(text).markup;
  expect(shown("# Risk\n- **bad** `x`")).toMatch(/strong">Risk<\/p>.*<li><strong>bad<\/strong> <code>x<\/code>/s);
  expect(shown("| a |\n|--:|\n| 1 |")).toMatch(/<th scope="col">a.*<td>1/s);
  for (const text of ["[a](javascript:b) ![c](d)", "[a]: http://127.0.0.1/", "__proto__ and ..\\..\\"])
    expect(shown(text)).toContain(`<p>${text}</p>`);
  expect(shown("<b>&#x202e;")).toContain("&lt;b&gt;&amp;#x202e;");
});

browserTest("confirmed findings come first, and each count is what its filter shows", async () => {
  const { page } = await saved(MIXED);
  expect(await page.locator("h2").first().textContent()).toContain("Findings");
  expect(await titlesOn(page)).toEqual(["query", "link", "guess"]);
  expect(await page.locator(".tile b").first().textContent()).toBe("3");
  const verdicts = ["open 3", "confirmed 2", "undecided 1", "dismissed 1", "refuted 1"];
  expect(await chipsOn(page)).toEqual([...verdicts, "critical 1", "high 1", "low 1"]);

  await page.locator("[value=critical]").check();
  await page.locator("[value=low]").check();
  expect(await titlesOn(page)).toEqual(["link", "guess"]);
  await page.getByLabel("Search findings").fill("REDIRECT open");
  expect(await titlesOn(page)).toEqual(["link"]);
  expect(await chipsOn(page)).toEqual(expect.arrayContaining(["open 1", "undecided 0", "critical 0"]));
});

browserTest("an address unfolds its finding, whatever the filters and however far down it is", async () => {
  const { page, url } = await saved(MIXED, { hash: "#finding-wrong" });
  expect(await page.locator("#finding-wrong").innerText()).toMatch(/Refuted\.\s+It is escaped/);
  await page.goto(`${url}#finding-query`);
  await page.locator("#finding-query summary:focus").waitFor();
  expect(await page.locator("#finding-query").innerText()).toMatch(/NEW.*src\/app.ts:3 req.query is read/s);
  expect(await page.locator("#finding-query a").getAttribute("href")).toBe("#finding-query");

  const { page: crowded } = await saved(CROWDED, { hash: "#finding-flaw55" });
  expect(await crowded.getByText("Text 55.").isVisible()).toBe(true);
  expect(await titlesOn(crowded)).toHaveLength(51);
  await crowded.getByRole("button", { name: "Show more" }).click();
  expect(await titlesOn(crowded)).toHaveLength(60);
});

browserTest("without its script it reads whole, and offers no control that would do nothing", async () => {
  const { page } = await saved(MIXED, { javaScriptEnabled: false });
  expect(await titlesOn(page)).toEqual(["query", "link", "guess", "known", "wrong"]);
  expect(await chipsOn(page)).toContain("refuted 1");
  expect(await page.locator("input:visible, button:visible").count()).toBe(0);
  await page.locator("#finding-known summary").click();
  expect(await page.getByText("Staff only.").isVisible()).toBe(true);
});

browserTest(
  "a fix shows each finding with its patch and its check, and axe-core passes every kind of finding",
  async () => {
    const check = { command: "npm test", passed: false, problem: "exited with 1", output: "1 test failed" };
    const patch = "--- a/src/users.ts\n+++ b/src/users.ts\n@@ -12 +12 @@\n-before\n+after\n";
    const task = { label: "query", state: "failed", patch, check, files: [], finding: { id: "query" } };
    const outputs = { fix: [{ item: titled("query"), ok: false }] };
    const fix = report({ kind: "fix", findings: [], outputs, edits: { patch: "", files: [], tasks: [task] } });
    const { page } = await saved(fix);
    expect(await page.locator("#finding-query").innerText()).toMatch(
      /PROPOSAL.*npm test exited with 1.*1 test failed/s,
    );
    expect(await page.locator(".added, .removed").allTextContents()).toEqual(["-before\n", "+after\n"]);
    expect(await accessibilityProblems(page)).toEqual([]);

    const { page: mixed } = await saved(MIXED);
    await mixed.evaluate(() => {
      for (const each of document.querySelectorAll("details")) {
        each.classList.remove("left-out");
        each.open = true;
      }
    });
    expect(await accessibilityProblems(mixed)).toEqual([]);
  },
);

browserTest("a review's finding shows the edit beside it, and no secret that the edit removes", async () => {
  const { run, dir } = await sharing(SHOP, analyst());
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: dir, stdio: "pipe" });
  const removed = 'const dbPassword = "Zq8vK2mw91xLp";\n  mustOwn(req);';
  writeFileSync(join(dir, "src/users.js"), SHOP["src/users.js"].replace("// Looks a user up.", removed));
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Base"]]) git(...args);
  writeFileSync(join(dir, "src/users.js"), SHOP["src/users.js"]);

  const { requests: _, ...review } = await run("review", { base: "HEAD" });
  const { page } = await saved(review);
  const lines = await page.locator(".added, .removed").allTextContents();
  expect(lines).toEqual(['-  const dbPassword = "********";\n', "-  mustOwn(req);\n", "+  // Looks a user up.\n"]);
  expect(await page.locator(".finding").innerText()).toMatch(/Nothing escapes it\.\s+It took [\d.]+s and \$/);
  expect(JSON.stringify(review)).not.toContain("Zq8vK2mw91xLp");
});

browserTest("where no guard was recognised it says so, and nothing about the routes is green", async () => {
  const routes = [route("POST", "/pay"), route("DELETE", "/users/:id")];
  const { page } = await saved(report({ kind: "analyze", model: null, findings: [], phases: [], routes }));
  const tile = page.locator(".tile", { hasText: "Routes" });
  expect(await tile.innerText()).toContain("No guard was seen");
  expect(await tile.or(sectionOf(page, "Routes")).locator(".done, .tone-good").count()).toBe(0);
});

browserTest("every unread file is named, and a search finds it", async () => {
  const paths = Array.from({ length: 106 }, (_, index) => `src/part${index}/File.ts`);
  const files = paths.map((path) => ({ path, state: "pending", reason: "The budget has run out." }));
  const { page } = await saved(incompleteReport({ files }));
  expect(await page.locator(".file-groups li:visible").allTextContents()).toEqual(paths);
  await page.getByLabel("Search files").fill("file part105");
  expect(await page.locator(".file-matches li").allInnerTexts()).toEqual([
    "src/part105/File.ts pending: The budget has run out.",
  ]);
});

browserTest("the cost by folder and by role adds up to the bill, and counts a verifier for its file", async () => {
  const { run, simulator } = await sharing({ ...SHOP, "views/user.ejs": "<p><%= name %></p>\n" }, analyst());
  const audit = await run("audit");
  const { page } = await saved(audit);
  const costOf = (...ids) =>
    audit.phases.reduce((sum, { id, usage }) => sum + (ids.includes(id) ? usage.costUsd : 0), 0);
  const folders = await sectionOf(page, "Cost by folder").locator("tbody tr").allInnerTexts();
  expect(folders.map((row) => row.split("\t")[0])).toEqual(["src/*", "lib/", "views/", "(no one file)"]);
  expect(folders.at(-1)).toContain(formatUsd(simulator.bill().costUsd - costOf("find", "verify")));
  expect(audit.byFolder[0].usd).toBeGreaterThan(costOf("verify"));
  expect(await sectionOf(page, "Cost by role").innerText()).toMatch(/code\s+10\s.*template\s+1\s/s);
});

browserTest("paper gets every finding's text, whole lines of code and the guards, whatever is filtered", async () => {
  const { page } = await saved(CROWDED, { viewport: PAPER });
  await page.getByLabel("Search findings").fill("flaw1");
  await page.emulateMedia({ media: "print" });
  const printed = await page.locator("main").innerText();
  for (const { description } of CROWDED.findings) expect(printed).toContain(description);
  expect(printed).toMatch(/GUARDS.*requireLogin/s);
  expect(printed).toContain("src/users.ts\n");
  expect(await cutOff(page)).toEqual([]);
});

browserTest("at 390 px the guards and the cost are in sight", async () => {
  const { page } = await saved(CROWDED, { viewport: { width: 390, height: 800 }, hash: "#finding-flaw0" });
  for (const label of ["Guards", "Cost"])
    expect(await page.locator(`[data-label=${label}]`).first().isVisible()).toBe(true);
  expect(await cutOff(page)).toEqual([]);
});

browserTest("an estimate's page names the project, the date, the files and the budget to give", async () => {
  const { troupe, dir } = await sharing(SHOP, analyst());
  const estimate = await troupe.estimate("audit", { dir });
  const { page } = await saved(renderEstimate(estimate, "html"));
  const text = await page.locator("header, .verdict").allInnerTexts();
  const today = new Date().toISOString().slice(0, 7);
  for (const fact of [dir.split("/").at(-1), today, "10 files", `--budget ${estimate.enough.usd}`])
    expect(text.join()).toContain(fact);
  expect(await accessibilityProblems(page)).toEqual([]);
});

browserTest("a run that was resumed the next day shows its working time", async () => {
  const made = await sharing(SHOP, analyst());
  const first = await made.run("audit", { budget: { usd: 0.0001 } });
  const supervisor = await supervisorFor(made);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + DAY_MS, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const resumed = await (await resumeRun(supervisor, first.session, { budget: { usd: 5 } })).result;
  vi.useRealTimers();

  expect(Date.parse(resumed.endedAt) - Date.parse(resumed.startedAt)).toBeGreaterThanOrEqual(DAY_MS);
  expect(resumed).toMatchObject({ complete: true, periods: [first.periods[0], expect.anything()] });
  const { page } = await saved(resumed);
  expect(await page.locator("header p").innerText()).toMatch(/ · [\d.]+s · /);
});

test("the time of a process that was killed is that of its tasks, and the timeline leaves the pause out", () => {
  const task = (startedAt, endedAt) => ({
    phase: "find",
    label: "a",
    state: "done",
    startedAt,
    endedAt,
    usage: usage(),
  });
  const timeline = [task(1000, 5000), task(2000, 6000), task(DAY_MS, DAY_MS + 3000)];
  const resumed = report({ timeline, periods: [{ from: DAY_MS, to: DAY_MS + 4000 }] });
  expect(workingTimeOf(resumed)).toBe(9000);
  expect(renderReport(resumed, "html")).toContain("<span>8.0s</span></div>");
});
