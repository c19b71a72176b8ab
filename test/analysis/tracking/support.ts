import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkClaim } from "../../../src/analysis/findings.js";
import { SourceText } from "../../../src/analysis/source-text.js";
import { FindingTracker } from "../../../src/analysis/tracking/tracker.js";
import { readContent } from "../../../src/source/read.js";
import { folder } from "../../support/harness.js";

/** A folder whose files a test replaces. `audit` gives what a report would say of these claims, with no parser. */
export function project() {
  const dir = folder();
  let present = [];
  const audit = (files, claims, request = {}, run = {}) => {
    for (const path of present) rmSync(join(dir, path));
    present = Object.keys(files);
    for (const path of present) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), files[path]);
    }
    const surveyed = present.map((path) => ({ path, symbols: [], ...readContent(dir, path) }));
    const source = new SourceText(dir, present);
    const words = { title: "A flaw", severity: "high", description: "It is.", cwe: 89, file: present[0], line: 1 };
    const findings = claims.map((claim) =>
      checkClaim({ ...words, ...(typeof claim === "string" ? { evidence: claim } : claim) }, source),
    );
    const facts = {
      kind: "audit",
      model: "m",
      complete: true,
      files: present.map((path) => ({ path, state: "done" })),
    };
    const tracker = new FindingTracker({ dir, ...request }, surveyed);
    return { ...facts, ...run, ...tracker.track(findings, { ...facts, ...run }), tracker, found: findings };
  };
  return { dir, audit };
}
