// Audits each commit of a real history with a scripted finder, and counts the findings that change identity or are
// hidden. Git's diffs say which line is which, so the truth owes nothing to Troupe's anchors.
//
//   node bench/identity.mjs REPOSITORY [GLOB] [COMMITS] [SEED]
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createTroupe } from "../dist/index.js";
import { startSimulator } from "../dist/testing.js";

const [source, glob = "*.py", count = "30", seed = "1"] = process.argv.slice(2);
/** A line of code that calls something. The nearest other flaw is this far away when one is planted. */
const CALL = /^\s+(?!def |class |function |if |#|\/\/|\*)\S.*\w\(.{8,}/;
const SPACING = 6;
const CWES = [
  [79, 80],
  [89, 943, 564],
  [22, 23, 73],
  [862, 639, 285],
];

const scratch = mkdtempSync(join(tmpdir(), "troupe-identity-"));
process.env.TROUPE_HOME = join(scratch, "home");
const dir = join(scratch, "project");
execFileSync("git", ["clone", "--quiet", "--shared", "--no-checkout", source, dir]);
const git = (...args) => execFileSync("git", args, { cwd: dir, encoding: "utf8", maxBuffer: 1 << 28 });
const rows = (text) => text.split("\n").filter(Boolean);
const commits = rows(git("log", "--first-parent", "--format=%H", `-${Number(count) + 1}`, "--", glob)).reverse();
const touched = commits
  .slice(1)
  .flatMap((commit, at) => rows(git("diff", "--name-only", "--no-renames", commits[at], commit, "--", glob)));
const include = [...new Set(touched)].slice(0, 256);
const linesOf = (file) => (existsSync(join(dir, file)) ? readFileSync(join(dir, file), "utf8").split("\n") : []);
const pick = (list, ...salt) =>
  list[createHash("sha256").update(`${seed} ${salt}`).digest().readUInt32BE() % list.length];

/** Gives where a line is after a commit, or nothing if the commit rewrote or removed it. */
function follower(from, to) {
  const moves = new Map();
  for (const part of git("diff", "-M", "-U0", from, to, "--", glob)
    .split(/^diff --git a\//m)
    .slice(1)) {
    const [, before, after] = /^(.*) b\/(.*)/.exec(part);
    const hunks = [...part.matchAll(/^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))?/gm)];
    moves.set(before, {
      after,
      hunks: hunks.map(([, start, removed = 1, added = 1]) => [start, removed, added].map(Number)),
    });
  }
  return ({ file, line }) => {
    const { after = file, hunks = [] } = moves.get(file) ?? {};
    if (hunks.some(([start, removed]) => line >= start && line < start + removed)) return undefined;
    const above = hunks.filter(([start]) => start < line);
    return { file: after, line: above.reduce((sum, [, removed, added]) => sum + added - removed, line) };
  };
}

/** The flaw as one of several reviewers might report it. */
function claimOf(flaw, commit) {
  const [above, own, below = ""] = linesOf(flaw.file).slice(flaw.line - 2, flaw.line + 1);
  const variable = /^\s*(?:const |let )?(\w+) = .*[);]$/.exec(own)?.[1];
  const quotations = [
    [0, own],
    [0, own.trim().slice(0, -3)],
    [0, `${own}\n${below}`],
    [-1, `${above}\n${own}`],
    ...(variable && new RegExp(`\\(${variable}\\b`).test(below) ? [[1, below]] : []),
  ];
  const [offset, evidence] = pick(quotations, commit, flaw.number);
  const cwe = pick(CWES[flaw.number % CWES.length], "cwe", commit, flaw.number);
  const title = `${flaw.number}: ${pick(["Unchecked input", "Missing check", "Unsafe call"], commit, flaw.number)}`;
  return {
    title,
    severity: "high",
    description: "Scripted.",
    cwe,
    file: flaw.file,
    line: flaw.line + offset,
    evidence,
  };
}

let claims = [];
const simulator = await startSimulator({
  respond: ({ prompt }) => ({ json: { findings: claims.filter(({ file }) => prompt.startsWith(`${file}\n`)) } }),
});
const troupe = await createTroupe({ ...simulator.options, workers: 1 });
const phase = { id: "find", each: "repo.files", output: "findings", prompt: "{{ item.path }}\n" };
const plan = { version: 1, name: "identity", read: "all", phases: [phase] };

const totals = {
  commits: commits.length - 1,
  followed: 0,
  moved: 0,
  changedIdentity: 0,
  arrived: 0,
  hidden: 0,
  calledFixed: 0,
};
let [flaws, planted, baselineFindings] = [[], 0, []];
for (const [at, commit] of commits.entries()) {
  git("checkout", "--quiet", commit);
  const follow = at > 0 ? follower(commits[at - 1], commit) : undefined;
  flaws = flaws.flatMap((flaw) => {
    const place = follow(flaw);
    if (place && (place.line !== flaw.line || place.file !== flaw.file)) totals.moved += 1;
    return place ? [{ ...flaw, ...place }] : [];
  });
  for (const file of include) {
    const near = flaws.filter((flaw) => flaw.file === file).map(({ line }) => line);
    for (const [index, text] of linesOf(file).entries()) {
      if (index === 0 || !CALL.test(text) || near.some((line) => Math.abs(line - index - 1) < SPACING)) continue;
      flaws.push({ file, line: index + 1, number: planted++ });
      near.push(index + 1);
    }
  }
  claims = flaws.map((flaw) => claimOf(flaw, commit));
  const report = await troupe.run(plan, { dir, include, baselineFindings, fresh: true, budget: { usd: 1000 } }).result;
  if (!report.complete) throw new Error(report.incomplete.message);

  const numberOf = ({ title }) => Number.parseInt(title, 10);
  const byNumber = (list) => new Map(list.map((finding) => [numberOf(finding), finding]));
  const [fresh, known, fixed] = [report.findings, report.comparison.stillThere, report.comparison.fixed].map(byNumber);
  for (const flaw of flaws) {
    const isOld = flaw.id !== undefined;
    const wrong = isOld ? known.get(flaw.number)?.id !== flaw.id || fresh.has(flaw.number) : !fresh.has(flaw.number);
    if (at > 0) totals[isOld ? "followed" : "arrived"] += 1;
    if (wrong) totals[isOld ? "changedIdentity" : "hidden"] += 1;
    if (fixed.has(flaw.number)) totals.calledFixed += 1;
    const now = fresh.get(flaw.number) ?? known.get(flaw.number);
    const was = baselineFindings.find(({ id }) => id === (flaw.id ?? now?.id));
    const symbols = `${was?.anchor.symbol} -> ${now?.anchor.symbol}`;
    if (wrong) console.log(isOld ? "changed" : "hidden", commit.slice(0, 8), `${flaw.file}:${flaw.line}`, symbols);
    flaw.id = now?.id;
  }
  baselineFindings = [...fresh.values(), ...known.values()];
}
console.log(totals);
await troupe.close();
await simulator.close();
rmSync(scratch, { recursive: true });
process.exitCode = totals.changedIdentity + totals.hidden > 0 ? 1 : 0;
