import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, onTestFinished, test } from "vitest";
import { CHROMIUM, lacking } from "./needs.js";

export const browserTest = test.skipIf(lacking("the tests in a browser", [CHROMIUM, "--version"]));

/** Gives a function that opens pages in one real Chromium, which closes when the file's tests end. */
export function useBrowser() {
  let browser: ReturnType<typeof chromium.launch> | undefined;
  afterAll(async () => (await browser)?.close());
  return async (options = {}) => {
    browser ??= chromium.launch({ executablePath: CHROMIUM });
    const page = await (await browser).newPage(options);
    onTestFinished(() => page.close());
    const problems = [];
    const requests = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => requests.push(request.url()));
    return { page, problems, requests };
  };
}

/** What axe-core finds on the page as it stands, in light and in dark. */
export async function accessibilityProblems(page) {
  await page.evaluate(axe.source);
  const problems = [];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"] })');
    for (const { id, nodes } of violations)
      problems.push(...nodes.map(({ target, failureSummary }) => `${colorScheme} ${id} ${target}: ${failureSummary}`));
  }
  return problems;
}
