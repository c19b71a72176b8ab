// `node bench/prompts.mjs [--cli OTHER_CLI] [--window TOKENS]` audits RealVuln's applications against the simulator, and
// counts the labelled injection flaws for which one finder's prompt holds the route, its handler and the sink.
// A small window makes small shards, as a larger application would need. `--checkouts` and `--realvuln` are as in findings.mjs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { REALVULN_OPTIONS, realVuln } from "./findings/realvuln.mjs";
import { CONFIRMED, simulatedAudit } from "./findings/simulated-audit.mjs";

const CATEGORIES = ["injection", "xss"];
const { handlers } = JSON.parse(readFileSync(join(import.meta.dirname, "findings/handlers.json"), "utf8"));

const { values: options } = parseArgs({
  options: { ...REALVULN_OPTIONS, cli: { type: "string", default: "dist/cli.js" }, window: { type: "string" } },
});
const { checkedOut, truthOf } = realVuln(options);

/** The numbered lines of code in a prompt, each with its file. */
function codeIn(prompt) {
  let file;
  return prompt.split("\n").flatMap((row) => {
    file = row.match(/^(?:===|---) (\S+)/)?.[1] ?? file;
    const [, line, text] = row.match(/^(\d+)\t(.*)/s) ?? [];
    return line ? { file, line: Number(line), text } : [];
  });
}

/** The route counts if its declaration is shown, or if it is listed with its handler. */
function holdsFlaw(prompt, label, routes) {
  const [handlerFile, name] = handlers[label.id]?.split(" ") ?? [label.file, label.location.function];
  const code = codeIn(prompt);
  const shows = (file, line) => code.some((row) => row.file === file && row.line === line);
  const isNamed = ({ path, handler, file, line }) =>
    handler.split(/\W/).includes(name) &&
    (shows(file, line) || prompt.includes(`${path} -> ${handler} in ${handlerFile}`));
  return (
    shows(label.file, label.location.start_line) &&
    code.some(({ file, text }) => file === handlerFile && text.includes(`def ${name}(`)) &&
    routes.some(isNamed)
  );
}

const results = [];
for (const app of options.apps.split(",")) {
  const truth = truthOf(app);
  const prompts = [];
  const respond = ({ prompt }) => {
    if (prompt.includes("<finding>")) return CONFIRMED;
    if (!prompt.includes("<files>")) return "Nothing stands out.";
    prompts.push(prompt);
    return { json: { findings: [] } };
  };
  const flags = options.window ? { "context-window": options.window } : {};
  const { report } = await simulatedAudit(options.cli, checkedOut(truth), respond, flags);
  console.log(`${app}: ${prompts.length} finders`);
  for (const label of truth.findings.filter(
    (each) => each.is_vulnerable && CATEGORIES.includes(each.expected_category),
  )) {
    const hasRoute = handlers[label.id] !== null;
    const isHeld = hasRoute && prompts.some((prompt) => holdsFlaw(prompt, label, report.routes));
    if (hasRoute && !isHeld) console.log(`  apart: ${label.id} ${label.file}:${label.location.start_line}`);
    results.push({ category: label.expected_category, hasRoute, isHeld });
  }
}

for (const category of CATEGORIES) {
  const count = (test) => results.filter((result) => result.category === category && test(result)).length;
  const [held, routed] = [count(({ isHeld }) => isHeld), count(({ hasRoute }) => hasRoute)];
  console.log(
    `${category}: ${held} of ${routed} in one prompt; no route leads to ${count(({ hasRoute }) => !hasRoute)} more`,
  );
}
