import * as fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { shardsOf, shardText } from "../../src/source/index.js";
import { readContent } from "../../src/source/read.js";
import { folder } from "../support/harness.js";

vi.mock("node:fs", { spy: true });

test("a 2 MB file of 300,000 lines is read once, and each of its characters is measured about once", () => {
  const dir = folder({ "big.sql": "a = 1;\n".repeat(299_000) });
  const survey = {
    dir,
    functions: [],
    leads: [],
    routes: [],
    files: [{ path: "big.sql", ...readContent(dir, "big.sql"), risk: 0, imports: [] }],
  };
  vi.mocked(fs.readFileSync).mockClear();
  const encode = vi.spyOn(TextEncoder.prototype, "encodeInto");
  onTestFinished(() => encode.mockRestore());

  const texts = shardsOf(survey, { maxBytes: 8000 }).map((shard) => shardText(survey, shard));
  const lengthOf = (parts) => parts.reduce((sum, part) => sum + part.length, 0);
  expect(texts.length).toBeGreaterThan(500);
  expect(texts.at(-1)).toMatch(/\n299000\ta = 1;\n$/);
  expect(fs.readFileSync).toHaveBeenCalledTimes(1);
  expect(lengthOf(encode.mock.calls.map(([text]) => text))).toBeLessThan(1.1 * lengthOf(texts));
});
