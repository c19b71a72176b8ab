import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { accessibilityProblems, browserTest, useBrowser } from "../support/browser.js";
import { holding, openPage, serve } from "./support.js";

const newPage = useBrowser();

const SEVERITIES = { mild: "low", false: "high", grave: "critical" };
const files = Object.fromEntries(
  Object.keys(SEVERITIES).map((name) => [
    `shop/${name}.js`,
    `function ${name}Case(name) {\n  run("${name}" + name);\n}\n`,
  ]),
);
const PLAN = `version: 1
name: flaws
phases:
  - { id: find, each: repo.files, prompt: "Find in {{ item.path }}.", output: findings }
  - { id: verify, each: find.findings, prompt: "Verify {{ item.title }}.", output: verdict }
`;

function model({ prompt }) {
  if (prompt.includes("Verify"))
    return { json: { verdict: /false/.test(prompt.split("\n")[0]) ? "refuted" : "confirmed", reason: "Seen." } };
  const [, name] = /Find in (\w+)\.js/.exec(prompt) ?? [];
  const place = { file: `${name}.js`, line: 2, evidence: `run("${name}" + name);` };
  const words = { title: `A ${name} flaw`, description: "It is **joined**.", remediation: "Bind it.", cwe: "CWE-89" };
  return { json: { findings: name ? [{ ...place, ...words, severity: SEVERITIES[name], confidence: "high" }] : [] } };
}

browserTest(
  "a finding stays put while others arrive, links to its agents, and is counted once everywhere",
  async () => {
    const verifiers = holding("Verify", model);
    const finder = holding("Find in grave", verifiers.respond);
    const { server, start, ended, root } = await serve(finder.respond, { files });
    const first = await start({ kind: "swarm", plan: PLAN });
    const { page, tile, problems } = await openPage(newPage, server);
    const titles = () => page.locator(".finding:visible > summary > b").allTextContents();
    const mild = page.locator(".finding", { hasText: "A mild flaw" });

    await page.getByText("A false flaw").waitFor();
    await mild.locator("summary").press("Enter");
    await mild.getByRole("link", { name: "Finder's transcript" }).focus();
    await tile("Read").getByText("2", { exact: true }).waitFor();
    await mild.evaluate((element) => {
      document.body.style.minHeight = "300vh";
      element.scrollIntoView({ block: "center" });
    });
    const { y } = await mild.boundingBox();
    finder.release();
    await page.getByText("A grave flaw").waitFor();
    verifiers.release();
    await page.locator("#head .done").waitFor();
    await mild.getByRole("button", { name: "Dismiss" }).waitFor();
    expect(Math.abs((await mild.boundingBox()).y - y)).toBeLessThan(2);
    expect(await page.locator(":focus").textContent()).toBe("Finder's transcript");
    await mild.locator("summary").press("Enter");
    await expect.poll(titles).toEqual(["A grave flaw", "A mild flaw"]);

    const expectCount = async (count: number) => {
      await page.locator("#runs").getByText(`${count} finding`).waitFor();
      expect(await tile("Findings").locator("b").textContent()).toBe(String(count));
      expect(await page.locator(".chip.open b").textContent()).toBe(String(count));
    };
    await expectCount(2);
    expect(await page.locator(".chip.refuted b").textContent()).toBe("1");

    await mild.locator("summary").press("Enter");
    await expect.poll(() => page.url()).toContain("finding=");
    await page.reload();
    await mild.getByRole("button", { name: "Dismiss" }).click();
    await page.getByLabel("Reason").fill("Only staff reach it.");
    await page.getByLabel("Until").fill("2001-01-01");
    await page.getByRole("dialog").getByRole("button", { name: "Dismiss" }).click();
    await page.getByText("2001-01-01 has passed").waitFor();
    expect(await accessibilityProblems(page)).toEqual([]);
    await page.getByLabel("Until").fill("");
    await page.getByRole("dialog").getByRole("button", { name: "Dismiss" }).click();
    await expectCount(1);
    expect(readFileSync(join(root, "shop/.troupe/dismissed.yaml"), "utf8")).toContain("Only staff reach it.");
    expect(await accessibilityProblems(page)).toEqual([]);
    await mild.getByRole("button", { name: "Restore" }).click();
    await expectCount(2);

    await mild.getByRole("link", { name: "Verifier's transcript" }).click();
    await page.locator("#transcript .user").getByText("Verify A mild flaw").last().waitFor({ state: "attached" });

    const second = await start({ kind: "swarm", plan: PLAN });
    await ended(second);
    await page.goto(`${server.url}/#run=${second}`);
    await page.locator("#head").getByText(second).waitFor();
    await mild.locator("summary").click();
    await mild.getByRole("link", { name: `Finder's transcript, reused from ${first}` }).click();
    await page.locator("#transcript .assistant pre").getByText("A mild flaw").waitFor();
    expect(page.url()).toContain(`run=${first}`);
    expect(problems.filter((problem) => !problem.includes("status of 400"))).toEqual([]);
  },
);
