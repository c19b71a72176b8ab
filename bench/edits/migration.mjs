// `node bench/edits/migration.mjs DIR FOLDER FILE_CHECK WHOLE_CHECK`: a scripted model turns a `var` into `const` in 50
// files of DIR/FOLDER, and adds each to one list. One task breaks its file. It changes DIR, so give it a clone.
import { execSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { commandLine, edit, expectThat, git } from "./support.mjs";

const [given, folder, fileCheck, wholeCheck] = process.argv.slice(2);
if (!wholeCheck) throw new Error("Name a repository, a folder in it, a check of one file and a check of the whole.");
const dir = resolve(given);
const read = (path) => readFileSync(join(dir, path), "utf8");
const importIn = (path) => /^var \w+ = require\(.*/m.exec(read(path))?.[0];
const paths = readdirSync(join(dir, folder))
  .map((name) => `${folder}/${name}`)
  .filter((path) => path.endsWith(".js") && importIn(path))
  .slice(0, 50);
const broken = paths[20];
const LIST = "MIGRATED.md";

const { simulator, home, troupe, trees } = await commandLine(({ messages, turn }) => {
  const asked = messages.filter(({ role }) => role === "user");
  if (turn > 1 || asked.length > 1) return "Done.";
  const [path] = asked[0].text.split("\n");
  const line = importIn(path);
  const changed = line.replace("var", path === broken ? "const const" : "const");
  return { toolCalls: [edit(path, line, changed), edit(LIST, "End.", `- ${path}\nEnd.`)] };
});
const phase = { id: "migrate", each: "repo.files", edits: true, check: fileCheck, prompt: "{{ item.path }}" };
writeFileSync(
  join(home, "plan.yaml"),
  JSON.stringify({ version: 1, name: "const", check: wholeCheck, phases: [phase] }),
);
writeFileSync(join(dir, LIST), "Migrated:\nEnd.\n");
const status = git(dir, "status", "--porcelain");

const startedAt = performance.now();
const included = paths.flatMap((path) => ["--include", path]);
const { stdout, stderr } = await troupe(["swarm", "plan.yaml", dir, ...included, "--json"]);
const seconds = Math.round((performance.now() - startedAt) / 1000);
const { edits, incomplete } = stdout ? JSON.parse(stdout) : {};
if (!edits) throw new Error(incomplete?.message ?? stderr);
const failed = edits.tasks.filter(({ state }) => state === "failed").map(({ label }) => label);
console.log(`${edits.tasks.length} tasks, ${simulator.bill().requests} requests, ${seconds} s. Failed: ${failed}`);
expectThat("the task that broke its file failed alone", failed.join() === broken);
expectThat("the merged patch passed the check of the whole", edits.check.passed);
expectThat("the repository is untouched", git(dir, "status", "--porcelain") === status && trees().length === 0);

console.log((await troupe(["apply", "last"])).stdout);
const listed = paths.filter((path) => read(LIST).includes(`- ${path}\n`));
expectThat(`the list holds ${listed.length} files, all but that one`, listed.length === paths.length - 1);
execSync(wholeCheck, { cwd: dir, stdio: "pipe" });
console.log("The check of the whole passes on the applied patch, outside Troupe.");
await simulator.close();
