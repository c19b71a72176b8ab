import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { renderReport } from "../../../src/analysis/report/render.js";
import { browserTest, useBrowser } from "../../support/browser.js";
import { folder } from "../../support/harness.js";
import { HOSTILE, reportFullOf } from "../../support/reports.js";

const newPage = useBrowser();

browserTest("the report is one offline file, in light and dark, in which all text stays text", async () => {
  const url = pathToFileURL(join(folder({ "r.html": renderReport(reportFullOf(HOSTILE), "html") }), "r.html")).href;
  const { page, problems, requests } = await newPage({ viewport: { width: 400, height: 800 } });
  await page.goto(url);

  expect(await page.locator('img, main script, a:not([href^="#"])').count()).toBe(0);
  expect(await page.locator(".finding summary b").first().textContent()).toContain(
    '<img src=x onerror="document.title=1">',
  );
  expect(await page.locator(".coverage i.failed").getAttribute("title")).toContain("</script> \\u001b[2J");
  for (const part of [".excerpt .marked", ".costs rect", ".timeline rect.failed"]) {
    expect(await page.locator(part).first().isVisible(), part).toBe(true);
  }
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(400);

  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  expect(requests).toEqual([url]);
  expect(problems).toEqual([]);
});
