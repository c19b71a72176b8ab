// Fetches the labels of RealVuln (github.com/kolega-ai/Real-Vuln-Benchmark, MIT), and the applications that they are about.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const BENCHMARK = { url: "https://github.com/kolega-ai/Real-Vuln-Benchmark", commit: "cf263ea" };
/** The rules were written with these in view. RealVuln's other applications are the test set. */
const WORKING_SET = "vampi,vulpy,pygoat,vulnerable-flask-app,vfapi,dvpwa";

export const REALVULN_OPTIONS = {
  apps: { type: "string", default: WORKING_SET },
  checkouts: { type: "string", default: join(tmpdir(), "troupe-findings") },
  realvuln: { type: "string" },
};

export function realVuln(options) {
  const git = (...args) => execFileSync("git", args, { encoding: "utf8", maxBuffer: 2 ** 28, stdio: "pipe" });

  /** The folder `OWNER+NAME` among the checkouts, cloned if it is not there. */
  function cloned(url, ...flags) {
    const dir = resolve(options.checkouts, url.split("/").slice(-2).join("+"));
    if (!existsSync(dir)) git("clone", "--quiet", "--no-checkout", ...flags, url, dir);
    return dir;
  }

  function checkedOut({ repo_url: url, commit_sha: commit }) {
    const dir = cloned(url);
    if (git("-C", dir, "rev-parse", "HEAD").trim() !== commit || git("-C", dir, "ls-files") === "")
      git("-C", dir, "checkout", "--quiet", commit);
    return dir;
  }

  /** Files are read straight from git, so that nothing of the other applications is checked out. */
  function stored(path) {
    const dir = options.realvuln ?? cloned(BENCHMARK.url, "--filter=blob:none");
    const { status, stdout } = spawnSync("git", ["-C", dir, "show", `${BENCHMARK.commit}:${path}`], {
      maxBuffer: 2 ** 28,
    });
    return status === 0 ? JSON.parse(stdout) : undefined;
  }

  function truthOf(app) {
    const truth = stored(`ground-truth/realvuln-${app}/ground-truth.json`);
    if (!truth) throw new Error(`RealVuln at ${BENCHMARK.commit} has no labels for "${app}".`);
    return truth;
  }

  return { checkedOut, stored, truthOf };
}
