import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  addDismissal,
  DISMISSAL_FILE,
  dismissalOf,
  readDismissals,
  removeDismissal,
} from "../../../src/analysis/tracking/dismissal-file.js";
import { MAX_REASON_LENGTH } from "../../../src/analysis/tracking/dismissals.js";
import { folder } from "../../support/harness.js";
import { HOSTILE } from "../../support/reports.js";
import { project } from "./support.js";

function twoFindings() {
  const { dir, audit } = project();
  const { findings } = audit({ "a.py": "def f():\n  one()\n  two()\n" }, ["one()", "two()"]);
  return { dir, findings, file: join(dir, DISMISSAL_FILE) };
}

test("changes made at once are all kept, as are a person's comments and line ends", async () => {
  const { dir, findings, file } = twoFindings();
  const [first, second] = findings.map((finding) => dismissalOf(finding, { reason: HOSTILE, until: "2999-01-01" }));
  await Promise.all([addDismissal(dir, first), addDismissal(dir, second)]);
  writeFileSync(file, `\ufeff# Ask the team first.\n${readFileSync(file, "utf8")}`.replaceAll("\n", "\r\n"));
  await addDismissal(dir, { ...first, reason: "Better." });
  expect((await readDismissals({ dir })).map(({ reason }) => reason).sort()).toEqual([HOSTILE, "Better."]);

  await expect(removeDismissal(dir, `${first.id}0`)).rejects.toThrow(`Did you mean "${first.id}"?`);
  for (const { id } of findings) await removeDismissal(dir, id);
  expect(await readDismissals({ dir })).toEqual([]);
  expect(readFileSync(file, "utf8")).toMatch(/^# Ask the team first.\r\n/);
});

test.each([
  [/reason: .*/, "reason:", /dismissed.yaml:\d+: .*reason: must be text/],
  [/reason: .*/, "$&\n    until: 31/03/2027", /until: must be a date such as/],
  [/reason: .*/, "$&\n    untill: 2027-03-31", /Did you mean "until"/],
  [/ {4}anchor: .*/, "", /anchor: is missing or damaged.*findings dismiss/],
  ["version: 1", "version: 2", /newer Troupe/],
  ["dismissed:", "<<<<<<< HEAD\ndismissed:", /merge conflict/],
])("a file in which %s became %j is refused with its cause, and not overwritten", async (from, to, cause) => {
  const { dir, findings, file } = twoFindings();
  const dismissal = dismissalOf(findings[0], { reason: "Fine." });
  await addDismissal(dir, dismissal);
  const broken = readFileSync(file, "utf8").replace(from, to);
  writeFileSync(file, broken);
  await expect(readDismissals({ dir })).rejects.toThrow(cause);
  await expect(addDismissal(dir, dismissal)).rejects.toMatchObject({ kind: "config" });
  expect(readFileSync(file, "utf8")).toBe(broken);
});

test.each([
  [{ reason: " " }, /must say why/],
  [{ reason: "x".repeat(MAX_REASON_LENGTH + 1) }, /longer than/],
  [{ reason: "Fine.", until: "2027-02-30" }, /must be a date/],
  [{ reason: "Fine.", until: "2020-01-01" }, /has passed/],
])("a wrong reason or date is refused: %#", (why, cause) => {
  expect(() => dismissalOf(twoFindings().findings[0], why)).toThrow(cause);
});

test("a link in the file's place is neither read nor written through", async () => {
  const { dir, findings, file } = twoFindings();
  mkdirSync(join(dir, ".troupe"));
  symlinkSync(join(folder({ other: "private: 1\n" }), "other"), file);
  await expect(addDismissal(dir, dismissalOf(findings[0], { reason: "Fine." }))).rejects.toThrow("symbolic link");
});
