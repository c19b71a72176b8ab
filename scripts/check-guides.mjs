// Follows each guide in a practice shell, and checks that its commands print what the page shows.
// It takes the guides' paths, or by default follows them all. Build first.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import glob from "fast-glob";

const END = "The command ended with";

/** What differs from run to run, or with any change to a prompt: sessions, ports, Node's version, money, tokens, time. */
const VARYING =
  /\d{8}-\d{6}-\w{6}|:\d+ answers|node +[\d.]+|\$\d+\.(?!00\b)\d+|budget [\d.]+|[\d.]+k\b|(\d+m )?\d+s\b/g;

function comparable(line) {
  return line.replace(VARYING, "#").replace(/\s+/g, " ").trim();
}

/** A `console` block holds commands, each with lines of its output. A `js` block that opens with a name is a file. */
function stepsOf(page) {
  return [...page.matchAll(/^```(console|js)\n(.*?)^```/gms)].flatMap(([, language, block]) => {
    if (language === "js") {
      const [, name] = block.match(/^\/\/ (\S+)/);
      return { command: `cat > ${name} <<'END'\n${block}END`, shown: [] };
    }
    const [, ...commands] = block.split(/^\$ /m);
    return commands.map((text) => {
      const [command, ...output] = text.split("\n");
      return { command, shown: output.filter((line) => line !== "" && line !== "…") };
    });
  });
}

/** Gives each step's output and exit code. */
function follow(steps, flags) {
  // The last part sets $? again, for a step that prints it.
  const script = steps.map(({ command }) => `{ ${command}\n} 2>&1 </dev/null; s=$?; echo "${END} $s"; (exit $s)\n`);
  const home = mkdtempSync(join(tmpdir(), "troupe-guide-"));
  const { stdout } = spawnSync(process.execPath, ["examples/practice/shell/start.mjs", ...flags], {
    input: script.join(""),
    env: { PATH: process.env.PATH, HOME: home },
    stdio: ["pipe", "pipe", "inherit"],
    encoding: "utf8",
  });
  rmSync(home, { recursive: true, force: true });
  return [...stdout.matchAll(new RegExp(`(.*?)${END} (\\d+)\n`, "gs"))].map(([, output, code]) => ({ output, code }));
}

function problemOf(step, result, next) {
  if (!result) return "It did not run.";
  if (result.code !== "0" && next?.command !== "echo $?") return `It exited with ${result.code}.`;
  const printed = result.output.split("\n").map(comparable);
  let position = 0;
  for (const line of step.shown) {
    position = printed.indexOf(comparable(line), position) + 1;
    if (position === 0) return `It did not print: ${line}`;
  }
  return undefined;
}

const named = process.argv.slice(2);
for (const path of named.length > 0 ? named : glob.sync("docs/guides/*.md")) {
  const page = readFileSync(path, "utf8");
  const steps = stepsOf(page);
  if (steps.length === 0) throw new Error(`${path} has no command.`);
  const results = follow(steps, page.includes("start.mjs --local") ? ["--local"] : []);
  steps.forEach((step, index) => {
    const problem = problemOf(step, results[index], steps[index + 1]);
    if (!problem) return;
    console.error(`${path}: $ ${step.command}\n${problem}\n\n${results[index]?.output ?? ""}`);
    process.exitCode = 1;
  });
  console.log(`${path}: followed ${steps.length} steps.`);
}
