// Only decisions are tested here. No line is ever run.
import { expect, test } from "vitest";
import { guardOver } from "./support.js";

const rules = [{ id: "private", effect: "deny", when: { path: { glob: "private/**" } } }];

test.each([
  ["cd .git/hooks && echo x > pre-commit", /controls git/],
  ["cd .git; pushd hooks; echo x >> pre-commit", /controls git/],
  ["cd src; cd -P ../.troupe && echo x > permissions.json", /belongs to Troupe/],
  ["sh -c 'cd .claude/skills && echo x > a.md'", /belongs to Troupe/],
  ["cd && echo x > .troupe/config.yaml", /belongs to Troupe/],
  ["cd private && cat < a.txt", /the rule private forbids/],
  ["(cd src); cd private; echo x > b.txt", /the rule private forbids/],
  [`${[..."abcdefghi"].map((name) => `cd ${name};`).join(" ")} echo x > log`, /changes folder too often/],
  ["cd src && make > build.log; cd ../docs && cat < index.md", /^allow$/],
  [[..."abcdefghi"].map((name) => `cd ${name};`).join(" "), /^allow$/],
])("a redirection is judged in the folder that its line has moved to: %s", async (command, expected) => {
  const { decide } = await guardOver({ files: { "private/a.txt": "a" }, rules });
  expect(await decide("bash", { command })).toMatch(expected);
});
