import axe from "axe-core";
import { type BrowserContext, chromium } from "playwright-core";
import { afterAll, onTestFinished, test } from "vitest";
import { CHROMIUM, lacking } from "./needs.js";

export const browserTest = test.skipIf(lacking("the tests in a browser", [CHROMIUM, "--version"]));

/** Gives a function that opens pages in one real Chromium, which closes when the file's tests end. */
export function useBrowser() {
  let browser: ReturnType<typeof chromium.launch> | undefined;
  let sharedWindow: Promise<BrowserContext> | undefined;
  afterAll(async () => (await browser)?.close());

  /** A window is slow to open, so pages are tabs of one, unless they need settings that only a window has. */
  async function open({ viewport, colorScheme, ...windowSettings }) {
    browser ??= chromium.launch({ executablePath: CHROMIUM });
    if (Object.keys(windowSettings).length > 0)
      return (await browser).newPage({ viewport, colorScheme, ...windowSettings });
    sharedWindow ??= (await browser).newContext().then(async (context) => {
      // The window would close with its last tab.
      await context.newPage();
      return context;
    });
    const page = await (await sharedWindow).newPage();
    if (viewport) await page.setViewportSize(viewport);
    if (colorScheme) await page.emulateMedia({ colorScheme });
    return page;
  }

  return async (options = {}) => {
    const page = await open(options);
    onTestFinished(() => page.close());
    const problems = [];
    const requests = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => requests.push(request.url()));
    return { page, problems, requests };
  };
}

const AXE_OPTIONS = { preload: false, resultTypes: ["violations"] };
/** The themes differ only in their colours, so the other rules need to run in just one. */
const AXE_OPTIONS_BY_THEME = {
  dark: { ...AXE_OPTIONS, runOnly: ["color-contrast", "link-in-text-block"] },
  light: AXE_OPTIONS,
};

/** What axe-core finds on the page as it stands, in light and in dark. */
export async function accessibilityProblems(page) {
  if (await page.evaluate('typeof axe === "undefined"')) await page.evaluate(axe.source);
  const problems = [];
  for (const [colorScheme, options] of Object.entries(AXE_OPTIONS_BY_THEME)) {
    await page.emulateMedia({ colorScheme });
    const violations = await page.evaluate(`axe.run(${JSON.stringify(options)}).then((all) => all.violations)`);
    for (const { id, nodes } of violations)
      problems.push(...nodes.map(({ target, failureSummary }) => `${colorScheme} ${id} ${target}: ${failureSummary}`));
  }
  return problems;
}
