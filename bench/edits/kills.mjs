// `node bench/edits/kills.mjs [SEED]`: kills a migration at random moments until it ends, and then `troupe apply` at
// random moments of its work. Nothing may be lost, bought twice or left behind.
import { readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { commandLine, edit, expectThat, git, repositoryOf } from "./support.mjs";

const FILES = 50;
const APPLY_KILLS = 12;
/** What a killed process leaves is removed by its watcher within a second or two. */
const CLEAN_UP_MS = 3000;

let seed = Number(process.argv[2] ?? 1);
function random() {
  seed = (seed * 48271) % 2147483647;
  return (seed % 10007) / 10007;
}

const paths = Array.from({ length: FILES }, (_, index) => `lib/file-${index}.js`);
const dir = repositoryOf([...paths.map((path) => [path, "var a = 1;\n"]), ["list", "end\n"]]);
const migrate = ["migrate", "Use const.", dir, "--include", "lib/*", "--check", "grep -q 'a = 1' {{ item.path }}"];
const SLOTS = 4;
// A request that is lost in a kill counts against the budget at its worst cost.
const flags = ["--max-concurrent", String(SLOTS), "--budget", "1000", "--format", "patch"];

let onRequest;
function respond({ prompt, turn }) {
  onRequest?.();
  const path = /^Now make the change to (\S+\.js)/.exec(prompt)?.[1];
  if (!path || turn > 1) return { text: "Done.", delayMs: 20 };
  const inList = /[05]\.js$/.test(path) ? [edit("list", "end", `${path}\nend`)] : [];
  return { toolCalls: [edit(path, "var", "const"), ...inList], delayMs: 20 };
}

const calm = await commandLine(respond);
const expected = await calm.troupe([...migrate, ...flags]);
if (expected.code !== 0) throw new Error(expected.stderr);

const { simulator, troupe, trees } = await commandLine(respond);
const killSoon = (child) => {
  let requestsLeft = 1 + Math.floor(random() * 16);
  onRequest = () => {
    requestsLeft -= 1;
    if (requestsLeft === 0) setTimeout(() => child.kill("SIGKILL"), random() * 300);
  };
};
let kills = 0;
let run = await troupe([...migrate, ...flags], killSoon);
for (; run.killed; kills++) run = await troupe(["resume", "last", ...flags], killSoon);
await sleep(CLEAN_UP_MS);
const extra = simulator.bill().requests - calm.simulator.bill().requests;
console.log(`${kills} kills; ${calm.simulator.bill().requests} requests without them, and ${extra} more with them.`);
expectThat("the patch is that of a run that was never killed", run.code === 0 && run.stdout === expected.stdout);
expectThat("no more was bought again than can have been in flight", extra <= kills * SLOTS);
expectThat("no tree is left, and the repository is untouched", !trees()[0] && !git(dir, "status", "--porcelain"));

/** Every other kill comes as the first file is replaced, and the rest while the new files are prepared. */
async function killedApply(round) {
  let watcher;
  const { killed } = await troupe(["apply", "last"], (child) => {
    const kill = () => child.kill("SIGKILL");
    watcher = round % 2 ? watch(join(dir, "lib"), kill) : watch(dir, () => setTimeout(kill, random() * 100));
  });
  watcher.close();
  await sleep(CLEAN_UP_MS);
  const changed = paths.filter((path) => readFileSync(join(dir, path), "utf8").startsWith("const")).length;
  const isTidy = readdirSync(dir).sort().join() === ".git,lib,list";
  git(dir, "checkout", "--quiet", ".");
  return { killed, changed, isTidy };
}

const applies = [];
for (let round = 0; round < APPLY_KILLS; round++) applies.push(await killedApply(round));
console.log(`Files changed by each killed apply: ${applies.flatMap(({ killed, changed }) => (killed ? changed : []))}`);
expectThat(
  "each apply changed every file or none, and left nothing else",
  applies.every(({ changed, isTidy }) => isTidy && changed % FILES === 0),
);
await Promise.all([calm.simulator.close(), simulator.close()]);
