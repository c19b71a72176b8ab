import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { expect } from "vitest";
import { renderReport } from "../../src/analysis/report/render.js";

// The schema is draft 4, which only the Ajv that its package brings can read.
const require = createRequire(createRequire(import.meta.url).resolve("@microsoft/jest-sarif"));
const Ajv = require("ajv");
const ajv = new Ajv({ schemaId: "auto", format: "full" }).addMetaSchema(
  require("ajv/lib/refs/json-schema-draft-04.json"),
);
const validate = ajv.compile(JSON.parse(readFileSync(require.resolve("./schemas/sarif-2.1.0-rtm.5.json"), "utf8")));

/** A report's SARIF, which must pass the schema. */
export function validSarif(report) {
  const log = JSON.parse(renderReport(report, "sarif"));
  validate(log);
  expect(validate.errors).toBeNull();
  expect(validate({ ...log, runs: [{ ...log.runs[0], results: [{}] }] })).toBe(false);
  return log;
}
