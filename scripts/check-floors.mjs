// Checks the map in docs/architecture.md: a folder imports only from floors below its own, and there is no cycle.
import { cruise } from "dependency-cruiser";

const FLOORS = [
  ["contracts", "conversation", "bus", "store", "guard", "process", "config"],
  ["providers", "tools", "source", "edits", "rows", "testing"],
  ["engine", "skills"],
  ["actors"],
  ["supervisor"],
  ["swarm"],
  ["analysis", "cluster"],
  ["runtime"],
  ["index.ts", "local.ts", "server", "bench"],
  ["cli"],
];
const folderOf = (file) => file.split("/")[1];
const floorOf = (file) => FLOORS.findIndex((folders) => folders.includes(folderOf(file)));

const { output } = await cruise(["src"], {
  includeOnly: "^src/",
  tsPreCompilationDeps: true,
  validate: true,
  ruleSet: { forbidden: [{ name: "cycle", from: {}, to: { circular: true } }] },
});

const problems = output.summary.violations.map(
  ({ from, cycle }) => `cycle: ${[from, ...cycle.map((step) => step.name)].join(" → ")}`,
);
for (const { source, dependencies } of output.modules) {
  if (floorOf(source) < 0) problems.push(`${source} is on no floor`);
  for (const { resolved } of dependencies) {
    const allowed = folderOf(source) === folderOf(resolved) || floorOf(resolved) < Math.max(floorOf(source), 1);
    if (!allowed)
      problems.push(`${source} (floor ${floorOf(source)}) imports ${resolved} (floor ${floorOf(resolved)})`);
    if (folderOf(source) === "config" && folderOf(resolved) === "guard")
      problems.push(`${source} imports ${resolved}: guard may import config, but not the other way round`);
  }
}
if (output.summary.totalDependenciesCruised === 0) problems.push("no import was seen, so nothing was checked");

console.log(problems.join("\n") || `${output.modules.length} modules keep to their floors`);
process.exitCode = problems.length > 0 ? 1 : 0;
