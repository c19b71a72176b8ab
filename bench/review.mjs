// `node bench/review.mjs REPOSITORY [COMMITS] [CLI]`: reviews each of a repository's last commits against the simulator,
// and prints the bytes sent beside the size of the diff. It fails if a line that a commit adds reached no finder,
// unless the report names that file as left out. With `KEEP_PROMPTS=FOLDER` it writes the finders' prompts there.
import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { startSimulator } from "../dist/testing.js";

const [repository, count = "10", cli = resolve(import.meta.dirname, "../dist/cli.js")] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), "troupe-bench-"));
const dir = join(scratch, "checkout");
const git = (...args) => execFileSync("git", args, { cwd: dir, encoding: "utf8", maxBuffer: 2 ** 30 });
const isFinder = ({ prompt }) => prompt.includes("<files>");
const bytesOf = (texts) => texts.reduce((total, text) => total + Buffer.byteLength(text), 0);

async function review() {
  const simulator = await startSimulator({
    respond: (request) => (isFinder(request) ? { json: { findings: [] } } : "Nothing stands out."),
  });
  const { provider, baseUrl, model, llmApiKey } = simulator.options;
  const service = ["--provider", provider, "--base-url", baseUrl, "--model", model, "--llm-api-key", llmApiKey];
  const command = [
    resolve(cli),
    "review",
    dir,
    "--base",
    "HEAD~1",
    "--fresh",
    "--budget",
    "1000",
    "--json",
    ...service,
  ];
  const options = { cwd: scratch, env: { PATH: process.env.PATH, HOME: scratch }, maxBuffer: 2 ** 30 };
  const { stdout } = await promisify(execFile)(process.execPath, command, options).catch((incomplete) => incomplete);
  await simulator.close();
  return { report: JSON.parse(stdout), requests: simulator.requests };
}

/** The files with an added line that no finder was sent, and that no notice names. */
function hiddenFiles(diff, sent, { notices, incomplete }) {
  const told = [...notices, incomplete?.message].join("\n");
  return diff.split(/^diff --git /m).flatMap((section) => {
    const path = /^\+\+\+ b\/(.*?)\t?$/m.exec(section)?.[1];
    const added = [...section.matchAll(/^\+(?!\+\+ )(.{1,200})/gm)].map(([, line]) => line);
    return path && !told.includes(path) && added.some((line) => !sent.includes(line)) ? [path] : [];
  });
}

try {
  execFileSync("git", ["clone", "--quiet", "--shared", resolve(repository), dir]);
  const rows = [];
  for (const commit of git("log", "--no-merges", "--format=%h", `-${count}`).trim().split("\n")) {
    git("checkout", "--quiet", "--detach", commit);
    const diff = git("diff", "HEAD~1");
    const { report, requests } = await review();
    const prompts = requests.filter(isFinder).map(({ prompt }) => prompt);
    const hidden = hiddenFiles(diff, prompts.join("\n"), report);
    if (hidden.length > 0) process.exitCode = 1;
    if (process.env.KEEP_PROMPTS) writeFileSync(join(process.env.KEEP_PROMPTS, `${commit}.txt`), prompts.join("\n\n"));
    rows.push({
      commit,
      files: diff.match(/^diff --git /gm)?.length ?? 0,
      "diff bytes": Buffer.byteLength(diff),
      finders: prompts.length,
      "their prompts": bytesOf(prompts),
      "all requests": bytesOf(requests.map(({ body }) => JSON.stringify(body))),
      complete: report.complete,
      hidden: hidden.length,
    });
  }
  console.table(rows);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
