import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { saveRunRecord, saveRunReport } from "../../src/analysis/stored.js";
import { AgentTree } from "../../src/server/page/agents.js";
import { holdSession } from "../../src/store/session.js";
import { accessibilityProblems, browserTest, useBrowser } from "../support/browser.js";
import { HOSTILE, report, usage } from "../support/reports.js";
import { auditor, holding, serve, TOKEN } from "./support.js";

const newPage = useBrowser();

browserTest("the page follows an audit as it runs, by keyboard, and all text stays text", async () => {
  const model = holding("<finding>", auditor(HOSTILE));
  const { server, start } = await serve(model.respond);
  const id = await start({ kind: "audit" });
  const { page, problems, requests } = await newPage();
  await page.goto(`${server.url}/#token=${TOKEN}`);

  await page.locator('.finding[data-verdict="unverified"]').waitFor();
  await page.getByRole("link", { name: "Agents" }).press("Enter");
  await page.locator(".agent rect.streaming").first().waitFor();
  expect(page.url()).toBe(`${server.url}/#run=${id}&view=agents`);
  expect(await page.locator("#head").textContent()).toContain("running");
  expect(await page.locator("#tiles").textContent()).toMatch(/Spend.*of \$5\.00.*From cache.*Slots in use.*of 4/);
  expect(await page.locator(".agent rect.tools").count()).toBe(1);
  expect(await page.getByRole("treeitem", { level: 2 }).first().textContent()).toMatch(/plan.*fork/);

  expect(await accessibilityProblems(page)).toEqual([]);

  await page.getByRole("button", { name: "Cancel" }).press("Enter");
  await page.locator("#head .cancelled").waitFor();
  model.release();
  await page.getByRole("button", { name: "Resume" }).press("Enter");
  await page.locator("#head .done").waitFor();

  await page.getByRole("tree").press("ArrowDown");
  await page.locator("#transcript .tool-result").waitFor();
  expect(await page.locator("#transcript .assistant pre").textContent()).toContain(
    "<script>document.title=1</script> \\u001b[2J",
  );
  await page.getByRole("tree").press("ArrowLeft");
  await page.getByRole("treeitem", { name: "plan" }).waitFor({ state: "detached" });

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save report").press("Enter")]);
  expect(readFileSync(await download.path(), "utf8")).toContain("Troupe audit: shop");
  expect(await page.locator("main img, main script").count()).toBe(0);
  expect(await page.title()).toBe("Troupe");
  expect(requests.filter((url) => !url.startsWith(server.url) || url.includes(TOKEN))).toEqual([]);
  expect(problems).toEqual([]);
});

browserTest("it asks for the token, and of a terminal run's 1,000 agents draws only those in sight", async () => {
  const { server, settings, root } = await serve(undefined);
  const [task] = report().timeline;
  const timeline = Array.from({ length: 1000 }, (_, index) => ({
    ...task,
    id: `t${index}`,
    label: `${index}.txt`,
    state: "reused",
  }));
  const { store } = await holdSession(settings.sessionsDir, "large");
  saveRunRecord(store, {
    id: "large",
    state: "done",
    request: { kind: "audit" },
    project: root,
    startedAt: report().startedAt,
  });
  saveRunReport(store, report({ timeline }));
  await store.close();
  const { page } = await newPage({ colorScheme: "dark" });
  await page.goto(server.url);
  for (const token of ["wrong", TOKEN]) {
    await page.getByLabel("server's token").fill(token);
    await page.keyboard.press("Enter");
    if (token === "wrong") await page.getByText("refused").waitFor();
  }
  await page.getByRole("link", { name: "Agents" }).click();
  await page.getByRole("tree").press("End");
  await page.locator("#transcript").getByText("reused from an earlier run").waitFor();
  expect(await page.getByRole("treeitem", { selected: true }).textContent()).toContain("999.txt");
  expect(await page.getByRole("treeitem").count()).toBeLessThan(60);
});

test("an agent's time is cut into waiting, streaming and tools, with its retries, restarts and children", () => {
  const tree = new AgentTree();
  const types = [
    "run-start",
    "turn-start",
    "turn-retry",
    "turn-start",
    "turn-done",
    "tool-exec-start",
    "agent-restart",
    "turn-start",
  ];
  for (const [at, type] of types.entries()) tree.apply({ type, at, agentId: "a", usage: usage() });
  tree.apply({ type: "run-start", at: 9, agentId: "b", parentId: "a", forked: true });
  tree.stop();
  const [{ node }, child] = tree.rows();
  expect(node.spans.map(({ kind, from, to }) => `${kind} ${from}-${to}`).join(", ")).toBe(
    "waiting 0-1, streaming 1-2, waiting 2-3, streaming 3-4, waiting 4-5, failed 6-6, tools 5-6, waiting 6-7, streaming 7-9",
  );
  expect(node).toMatchObject({ retries: 1, restarts: 1, state: "pending" });
  expect(child).toMatchObject({ level: 2, node: { forked: true } });

  tree.apply({ type: "task-start", at: 10, agentId: "", task: "c", phase: "unannounced", label: "c.js" });
  expect(tree.rows().at(-1).node.parent.label).toBe("unannounced");
});
