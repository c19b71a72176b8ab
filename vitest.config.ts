import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import glob from "fast-glob";
import { defineConfig, type Plugin } from "vitest/config";
import { SHORT_LIVED } from "./test/support/node-flags.js";

// Files share a process, since loading the source for each costs more than most tests. One that mocks a module
// cannot, and nor can the survey's own tests, which need the real pool.
const files = glob.sync("test/**/*.test.ts", { ignore: ["**/fixtures/**"] });
const runsAlone = (file: string): boolean =>
  file === "test/source/survey.test.ts" || readFileSync(file, "utf8").includes("vi.mock(");

const warmPool: Plugin = {
  name: "warm-pool",
  enforce: "pre",
  resolveId: (id, importer) =>
    id === "./pool.js" && importer?.endsWith("src/source/survey.ts") ? resolve("test/support/warm-pool.ts") : undefined,
};

const common = {
  setupFiles: ["test/support/isolate.ts"],
  testTimeout: 60_000,
  hookTimeout: 60_000,
  execArgv: SHORT_LIVED,
  unstubEnvs: true,
};

export default defineConfig({
  test: {
    globalSetup: ["test/support/build.ts"],
    // Much of a test's time is spent waiting for a thread or a process, so three keep two cores busy.
    maxWorkers: 3,
    projects: [
      {
        plugins: [warmPool],
        test: { ...common, name: "shared", include: files.filter((file) => !runsAlone(file)), isolate: false },
      },
      { test: { ...common, name: "isolated", include: files.filter(runsAlone) } },
    ],
  },
});
