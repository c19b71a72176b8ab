// `node bench/edits/trees.mjs`: what trees cost on a repository of 10,000 files. It runs a plan whose tasks each edit a
// file, and the same plan with tasks that read it instead, and takes the difference. The files are plain text, which
// keeps the static pass short. Times are those of the CPU, in all processes, as Linux counts them.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { target } from "../race/track.mjs";
import { commandLine, edit, git, repositoryOf, scratch } from "./support.mjs";

const FILES = 10_000;
const SLOTS = 4;
const pathOf = (index) => `part-${Math.floor(index / 50)}/file-${index}.txt`;
const textOf = (index) => `var id = ${index};\n${`// A line of file ${index}, which pads it out.\n`.repeat(100)}`;
const dir = repositoryOf(Array.from({ length: FILES }, (_, index) => [pathOf(index), textOf(index)]));

/** User and system time of the children that have ended, in ticks of 10 ms. */
function childrenMs() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

async function timed(work) {
  const before = childrenMs();
  await work();
  return childrenMs() - before;
}

/** The disk is measured in a last phase, when all tasks have ended and every tree is still there. */
async function measure(tasks, edits) {
  let kib = 0;
  let measuringMs = 0;
  const { simulator, home, temporary, troupe } = await commandLine(async ({ prompt, turn }) => {
    if (prompt.startsWith("Measure")) {
      const usage = () => execFileSync("du", ["-sk", temporary], { encoding: "utf8" });
      measuringMs = await timed(() => {
        kib = Number.parseInt(usage(), 10);
      });
    }
    if (turn > 1 || prompt.startsWith("Measure")) return "Done.";
    return { toolCalls: [edits ? edit(prompt, "var id", "const id") : { name: "read_file", args: { path: prompt } }] };
  });
  const phases = [
    { id: "change", each: "repo.files", edits, prompt: "{{ item.path }}" },
    { id: "measure", prompt: "Measure. {{ change.text }}" },
  ];
  writeFileSync(join(home, "plan.yaml"), JSON.stringify({ version: 1, name: "trees", phases }));
  const included = Array.from({ length: tasks / 50 }, (_, part) => ["--include", `part-${part}/*`]).flat();
  const ms = await timed(async () => {
    const flags = ["--max-concurrent", String(SLOTS), "--budget", "100", "--json"];
    const { code, stdout, stderr } = await troupe(["swarm", "plan.yaml", dir, ...included, ...flags]);
    if (code !== 0 || (edits && JSON.parse(stdout).edits.files.length !== tasks)) throw new Error(stderr);
  });
  await simulator.close();
  console.error(`${tasks} tasks that ${edits ? "edit" : "read"}: ${Math.round(ms / 1000)} s of CPU time.`);
  return { ms: ms - measuringMs, mib: kib / 1024 };
}

const checkouts = [];
for (let round = 0; round < 3; round++)
  checkouts.push(await timed(() => git(dir, "worktree", "add", "--quiet", "--detach", join(scratch(), "tree"))));
const checkoutMs = checkouts.sort((a, b) => a - b)[1];
const [few, many, reading] = [await measure(50, true), await measure(500, true), await measure(500, false)];
const treeMs = (many.ms - reading.ms) / 500;

console.log(
  `A fresh checkout: ${Math.round(checkoutMs)} ms. A task's tree, patch and merge: ${Math.round(treeMs)} ms.`,
);
console.log(`Disk with ${SLOTS} slots: ${Math.round(few.mib)} MiB for 50 tasks, ${Math.round(many.mib)} MiB for 500.`);
target("a task's tree, of a fresh checkout's time", treeMs / checkoutMs, 0.2);
// Each patch has to be kept, which takes a few blocks.
target("the disk of 500 tasks, of that of 50", many.mib / few.mib, 1.05);
