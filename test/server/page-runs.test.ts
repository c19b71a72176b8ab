import { join } from "node:path";
import { expect } from "vitest";
import { saveRunRecord } from "../../src/analysis/stored.js";
import { EventLog } from "../../src/runtime/runs/event-log.js";
import { holdSession } from "../../src/store/session.js";
import { accessibilityProblems, browserTest, useBrowser } from "../support/browser.js";
import { launch } from "../support/cli.js";
import { folder } from "../support/harness.js";
import { EACH_FILE, holding, openPage, serve } from "./support.js";

const newPage = useBrowser();
const SWARM = { kind: "swarm", plan: EACH_FILE, fresh: true };
const answer = () => ({ text: "It is **fine**." });

async function storeRun(sessionsDir: string, id: string, fields: object): Promise<string> {
  const { store, dir } = await holdSession(sessionsDir, id);
  saveRunRecord(store, { id, state: "done", request: { kind: "audit" }, model: "m", ...fields });
  await store.close();
  return dir;
}

browserTest("work is started from the page after its estimate, and its answer or routes are shown", async () => {
  const files = { "shop/app.js": 'const app = require("express")();\napp.get("/orders", (req, res) => res.end());\n' };
  const { server, root, simulator, json, call } = await serve(answer, { files });
  const { page, problems } = await openPage(newPage, server);
  await page.locator(`#folders option[value="${join(root, "shop")}"]`).waitFor({ state: "attached" });
  expect((await call("/api/folders?dir=..")).status).toBe(403);
  await page.getByLabel("Folder").fill("shop");
  await page.getByLabel("Kind").selectOption({ label: "Query: ask a question" });
  await page.getByLabel("The question").fill("Is it fine?");
  await page.getByLabel("Budget, in dollars").fill("0.0001");
  await page.getByRole("button", { name: "Estimate" }).click();
  await page.getByText(/would stop early.*give \$\d/).waitFor();
  expect(await accessibilityProblems(page)).toEqual([]);
  await page.getByRole("button", { name: "Raise the budget" }).click();
  await page.getByText("should be enough").waitFor();
  expect(simulator.requests).toEqual([]);
  await page.getByRole("button", { name: "Start" }).dblclick();
  await page.locator(".markdown strong").getByText("fine").waitFor();
  expect(await json("/api/runs")).toMatchObject([{ kind: "query", state: "done" }]);

  await page.getByRole("link", { name: "New run" }).click();
  await page.getByLabel("Kind").selectOption({ label: "Static pass: no model, no cost" });
  await page.getByRole("button", { name: "Estimate" }).click();
  await page.getByRole("button", { name: "Start" }).click();
  await page.getByRole("link", { name: "Routes" }).click();
  await page.getByRole("cell", { name: "/orders" }).waitFor();
  expect(await accessibilityProblems(page)).toEqual([]);
  expect(problems).toEqual([]);
});

browserTest("a resume asks for the cap that ran out, in an empty box, and no error outlasts its cause", async () => {
  const { server, start, ended, json, open } = await serve(answer);
  const stopped = async (budget: object) => (await ended(await start({ ...SWARM, budget }))).id;
  const [one, other, byTokens] = await Promise.all([{ usd: 0.001 }, { usd: 0.002 }, { tokens: 100 }].map(stopped));
  const { page } = await openPage(newPage, server, `run=${one}`);
  const resume = page.getByRole("button", { name: "Resume" });
  const dollars = page.getByLabel("New total, in dollars");
  const goTo = async (id: string) => {
    await page.locator(`#runs a[href="#run=${id}"]`).click();
    await page.locator("#head").getByText(`· ${id}`).waitFor();
  };

  await dollars.fill("3");
  expect(await accessibilityProblems(page)).toEqual([]);
  await resume.dblclick();
  await page.locator("#head .done").waitFor();
  expect(await page.locator("#remarks .tone-bad").count()).toBe(0);
  expect((await json(`/api/runs/${one}`)).result.budget).toEqual({ usd: 3 });

  await goTo(other);
  expect(await dollars.inputValue()).toBe("");
  const { needs, result } = await json(`/api/runs/${other}`);
  await page.getByRole("button", { name: "enough to finish" }).click();
  expect(await dollars.inputValue()).toBe(String(needs.usd));
  expect(result.incomplete.resume).toContain(`--budget ${needs.usd}`);

  await goTo(byTokens);
  await page.getByText("The budget of 100 tokens has run out").waitFor();
  expect(await dollars.count()).toBe(0);
  await page.getByRole("button", { name: "tokens, enough to finish" }).click();
  await resume.click();
  await page.locator("#head .done").waitFor();

  await goTo(other);
  await server.runs.close();
  await resume.click();
  await page.getByText("The server is stopping.").waitFor();
  await server.close();
  await page.getByText("does not answer").waitFor();
  await open({ port: Number(new URL(server.url).port), budget: { usd: 0.001 } });
  await page.getByText("The server is stopping.").waitFor({ state: "detached" });

  await dollars.fill("5");
  await resume.click();
  await page.getByText(/The server's budget of \$0\.001.*Restart the server/).waitFor();
  expect(await dollars.count()).toBe(0);
});

browserTest("a terminal's run shows its live figures, and once killed, the cause and all that is left", async () => {
  const deep = "public/assets/scripts/vendor/widgets/calendar/parts";
  const files = Object.fromEntries(
    Array.from({ length: 75 }, (_, index) => [`shop/${deep}/file${index}.js`, `f${index}();`]),
  );
  const model = holding("Read");
  const { server, root, settings, simulator } = await serve(model.respond, { files });
  const { provider, baseUrl, llmApiKey, model: name } = simulator.options;
  const config = {
    provider,
    model: name,
    base_url: baseUrl,
    llm_api_key: llmApiKey,
    sessions_dir: settings.sessionsDir,
  };
  const home = folder({ "plan.yaml": EACH_FILE, "settings.yaml": JSON.stringify({ ...config, max_concurrent: 7 }) });
  const flags = ["--config", join(home, "settings.yaml"), "--budget", "40"];
  const terminal = launch(["swarm", join(home, "plan.yaml"), join(root, "shop"), ...flags], { home });
  await Promise.race([model.reached, terminal.done.then(({ stderr }) => expect.fail(stderr))]);

  const phone = { viewport: { width: 390, height: 800 }, hasTouch: true };
  const { page, tile } = await openPage(newPage, server, "", phone);
  await tile("Spend").getByText("of $40.00").waitFor();
  await tile("Tasks").getByText("1 of 76").waitFor();
  expect(await tile("Spend").locator("b").textContent()).not.toBe("$0.00");
  expect(await page.getByRole("button", { name: "Cancel" }).count()).toBe(0);

  const row = page.getByRole("treeitem", { name: "file0.js" });
  await row.waitFor();
  // A working agent's row is redrawn all the time, so it is found and measured in one step.
  const { whole, fileName } = await page.getByRole("tree").evaluate((tree) => {
    tree.scrollIntoView({ block: "center" });
    const name = [...tree.querySelectorAll("span")].find(({ textContent }) => textContent === "file0.js");
    const boxOf = (element) => element.getBoundingClientRect().toJSON();
    return { whole: boxOf(name.closest(".task-label")), fileName: boxOf(name) };
  });
  expect(fileName.width).toBeGreaterThan(30);
  expect(fileName.right).toBeLessThanOrEqual(whole.right + 1);
  const touch = await page.context().newCDPSession(page);
  for (const [type, rise] of [["touchStart", 0], ["touchMove", 20], ["touchMove", 60], ["touchEnd"]]) {
    const touchPoints = rise === undefined ? [] : [{ x: fileName.x, y: fileName.y + 5 - rise }];
    await touch.send("Input.dispatchTouchEvent", { type, touchPoints });
  }
  await page.getByLabel("Search agents").fill("FILE0.js");
  await expect.poll(() => page.getByRole("treeitem", { level: 3 }).count()).toBe(1);
  expect(await page.getByRole("treeitem", { selected: true }).count()).toBe(0);
  const { x, y } = await page.getByRole("tree").evaluate((tree) => {
    tree.scrollIntoView({ block: "center" });
    return tree.querySelector('[aria-level="3"]').getBoundingClientRect().toJSON();
  });
  await page.touchscreen.tap(x + 100, y + 10);
  await page.locator("#agent-head").getByText("file0.js").waitFor();
  await page.reload();
  await page.locator("#agent-head").getByText("file0.js").waitFor();

  terminal.child.kill("SIGKILL");
  await terminal.done;
  await page.getByText("it was killed").waitFor();
  await page.getByText("Left: 75 tasks of read, 75 files unread.").waitFor();
  await tile("Tasks").getByText("1 done, 75 pending").waitFor();
  await page.getByRole("link", { name: "Files" }).click();
  await page.getByLabel("Search files").fill("file74");
  await page.getByText("Found 1 file.").waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  expect(await accessibilityProblems(page)).toEqual([]);
});

browserTest("109 runs are paged and searched, and a run's batches and the server's lanes are shown", async () => {
  const model = holding("Wait");
  const { server, root, settings, simulator, start, json } = await serve(model.respond);
  const project = (index: number) => join(root, index === 0 ? "oldest" : "shop");
  const stored = Array.from({ length: 108 }, (_, index) => {
    const startedAt = new Date(Date.UTC(2020, 0, 1, 0, 0, index)).toISOString();
    const id =
      index % 10 === 5 ? `named-${index}` : `audit-20200101-${startedAt.slice(11, 19).replaceAll(":", "")}-abcdef`;
    return { id, startedAt, project: project(index), ...(index === 1 && { state: "running", pid: process.ppid }) };
  });
  const dirs = await Promise.all(stored.map(({ id, ...fields }) => storeRun(settings.sessionsDir, id, fields)));
  const log = new EventLog(dirs[1]);
  log.add({ type: "batch", agentId: "", batch: "b1", handle: "msgbatch_1", state: "waiting", requests: 40, done: 3 });
  await log.close();
  const { provider, baseUrl, llmApiKey, model: name } = simulator.options;
  await server.runs.reload({
    ...settings,
    services: { cheap: { provider, baseUrl, llmApiKey, model: name, maxConcurrent: 9 } },
  });
  const live = await start({
    kind: "swarm",
    plan: "version: 1\nname: one\nphases:\n  - { id: ask, service: cheap, prompt: Wait. }",
  });
  const ids = async (query: string) => (await json(`/api/runs?${query}`)).map(({ id }) => id);
  expect(await ids("limit=200")).toEqual([live, ...stored.map(({ id }) => id).reverse()]);

  const { page, tile } = await openPage(newPage, server);
  await tile("Slots: cheap").getByText("of 9").waitFor();
  for (const range of ["26–50", "51–75", "76–100", "101–109"]) {
    await page.getByRole("button", { name: "Older" }).click();
    await page.getByText(range).waitFor();
  }
  await page.locator("#runs a").nth(7).click();
  await page.getByText("Batch msgbatch_1 (40 requests, 3 done) is at the vendor.").waitFor();
  await page.getByLabel("Search runs").fill("OLDEST audit");
  await expect.poll(() => page.locator("#runs b").allTextContents()).toEqual(["audit: oldest"]);
});
