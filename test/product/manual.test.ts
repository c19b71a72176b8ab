import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { commands, errorKinds, eventTypes, examplesOf, exported, pathOf, read } from "./surface.js";

const PAGES = glob.sync(["*.md", "docs/**/*.md"]);
const proseOf = (page: string) => read(page).replace(/^```.*?^```/gms, "");
const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/^#+ |[^\w -]/g, "")
    .replaceAll(" ", "-");

test("every link between pages leads to a file, and to a heading if it names one", () => {
  const links = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({ page, path, anchor })),
  );
  const broken = links.filter(({ page, path, anchor }) => {
    const target = path ? join(dirname(page), path) : page;
    return (
      !existsSync(target) ||
      (anchor &&
        !proseOf(target)
          .match(/^#+ .*/gm)
          .map(anchorOf)
          .includes(anchor))
    );
  });
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const readme = read("README.md");
  expect(glob.sync("docs/**/*.md").filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});

test("the manual names every export, event and kind of error", () => {
  const manual = PAGES.map(read).join("\n");
  const names = [...exported().map(({ name }) => name), ...eventTypes(), ...errorKinds()];
  expect(names.filter((name) => !new RegExp(`\`${name}[\`(<]`).test(manual))).toEqual([]);
});

test("troupe --help lists every command under its task, above the flags", () => {
  const help = commands()[0].helpInformation();
  expect(help).toMatch(/\nFind flaws:\n {2}analyze .*\nChange code:\n {2}fix .*\nOptions:/s);
  expect(help).not.toContain("Commands:");
});

test("every command's --help has an example, whose flags exist", () => {
  const all = commands();
  const known = all.flatMap(({ options }) => options.flatMap(({ long, short }) => [long, short]));
  expect(all.filter((command) => examplesOf(command).length === 0).map(pathOf)).toEqual([]);
  const used = all.flatMap(examplesOf).flatMap((line) => line.match(/(?<= )--?[a-z-]+/g) ?? []);
  expect(used.filter((flag) => flag !== "--help" && !known.includes(flag))).toEqual([]);
});

test.each([
  ["analyze, audit, review, swarm, query, autopilot", "--estimate --fresh --session --include --exclude --fail-on"],
  ["analyze, audit, review, swarm, query, autopilot, resume", "--cluster"],
  ["analyze, audit, review, swarm, query, autopilot, resume, report, bench", "--format --json --output"],
  ["analyze, audit, review, swarm, query, autopilot, resume, chat, bench", "--budget --budget-tokens --budget-minutes"],
  ["serve, mcp", "--root --budget --budget-tokens"],
  ["chat, doctor, config ls, session list, session show, skill list, skill info, trail verify, trail query", "--json"],
])("%s all take %s", (names, flags) => {
  for (const name of names.split(", ")) {
    const { options } = commands().find((command) => pathOf(command) === `troupe ${name}`);
    expect(
      options.map(({ long }) => long),
      name,
    ).toEqual(expect.arrayContaining(flags.split(" ")));
  }
});
