import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { replaceText } from "../../src/tools/replace-text.js";
import { folder } from "../support/harness.js";
import { callAs, toolbox } from "./support.js";

const tools = ["write_file", "edit_file"];
const edited = (text, from, to, all = false) => String(replaceText(Buffer.from(text), from, to, all).content);

test("agents that edit different lines of one file at once all keep their edits", async () => {
  const lines = Array.from({ length: 100 }, (_, index) => `line ${index + 1};`);
  const { call, workdir } = await toolbox({ f: lines.join("\n") }, { tools, settings: { maxConcurrent: 0 } });
  symlinkSync("f", join(workdir, "alias"));
  const numbers = [50, 75, 1, 2, 3, 4, 5, 6];

  await Promise.all(
    numbers.map((number) =>
      call("edit_file", { path: number % 2 ? "alias" : "f", old_string: `line ${number};`, new_string: "edited" }),
    ),
  );

  const expected = lines.map((line, index) => (numbers.includes(index + 1) ? "edited" : line));
  expect(readFileSync(join(workdir, "f"), "utf8")).toBe(expected.join("\n"));
  expect(lstatSync(join(workdir, "alias")).isSymbolicLink()).toBe(true);
});

test("an edit keeps the byte-order mark, line endings, mode and bytes that are not UTF-8", async () => {
  const file = (middle) =>
    Buffer.concat([Buffer.from(`\ufeff${middle}\r\ncaf`), Buffer.from([0xe9]), Buffer.from("\nend")]);
  const { call, workdir } = await toolbox({ f: file("één\r\ntwo") }, { tools });
  chmodSync(join(workdir, "f"), 0o751);

  expect(await call("edit_file", { path: "f", old_string: "één\ntwo", new_string: "$&\n😀\n3" })).toBe(
    "Edited f in 1 place.",
  );

  expect(readFileSync(join(workdir, "f"))).toEqual(file("$&\r\n😀\r\n3"));
  expect(statSync(join(workdir, "f")).mode & 0o777).toBe(0o751);
  expect(readdirSync(workdir)).toEqual(["f"]);
});

test("new lines take the ending of the place where they go, unless the edit spells endings out", () => {
  expect(edited("a\r\nx\nx\r\nx", "x", "1\n2", true)).toBe("a\r\n1\n2\n1\r\n2\r\n1\r\n2");
  expect(edited("a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nC")).toBe("A\r\nb\nC\r\n");
  expect(edited("a\r\nb\r\n", "\r\n", "\n", true)).toBe("a\nb\n");
  expect(edited("a\r\nb\r\n", "\nb", "")).toBe("a\r\n");
});

test("no byte outside the named text changes", () => {
  const bytes = fc.array(fc.constantFrom(10, 13, 32, 97, 0xc3, 0xe9, 0xff)).map((list) => Buffer.from(list));
  fc.assert(
    fc.property(bytes, bytes, (before, after) => {
      const round = (text) => Buffer.concat([before, Buffer.from(text), after]);
      expect(replaceText(round("<é>"), "<é>", "$1ü", false).content).toEqual(round("$1ü"));
    }),
    { seed: 5 },
  );
});

test("an edit that is missing, ambiguous or of no text file changes nothing and says why", async () => {
  const { call, workdir } = await toolbox(
    { f: "aaa b b", bin: "a\0", huge: "a".repeat(2 ** 24 + 1), "d/x": "" },
    { tools },
  );
  const edit = (path, from, more = {}) => call("edit_file", { path, old_string: from, new_string: "c", ...more });

  expect(await edit("f", "z")).toMatch(/^Error: old_string is not in the file/);
  expect(await edit("f", "aa")).toMatch(/^Error: .*more than once/);
  expect(await edit("f", "")).toMatch(/^Error: Invalid arguments/);
  expect(await edit("bin", "a")).toMatch(/^Error: bin is a binary file/);
  expect(await edit("huge", "a")).toMatch(/^Error: huge is too large to edit/);
  expect(await edit("d", "a")).toBe("Error: d is not a plain file.");
  expect(await edit("gone", "a")).toBe("Error: gone: no such file or directory.");
  expect(await edit("f", "b", { replace_all: true })).toBe("Edited f in 2 places.");
  expect(readFileSync(join(workdir, "f"), "utf8")).toBe("aaa c c");
});

test("write_file makes folders, and writes through no link that leaves the workspace, dangling or not", async () => {
  const outside = folder({ there: "kept" });
  const { call, workdir } = await toolbox({}, { tools });
  symlinkSync(outside, join(workdir, "dir"));
  symlinkSync(join(outside, "there"), join(workdir, "file"));
  symlinkSync(join(outside, "new"), join(workdir, "dangling"));
  symlinkSync("loop", join(workdir, "loop"));

  for (const path of ["dir/new", "dir/a/b", "file", "dangling", join(outside, "new")]) {
    expect(await call("write_file", { path, content: "x" })).toMatch(/^Error: Denied/);
  }
  expect(await call("edit_file", { path: "file", old_string: "kept", new_string: "x" })).toMatch(/^Error: Denied/);
  expect(await call("write_file", { path: "loop", content: "x" })).toMatch(/too many symbolic links/);
  expect(await call("write_file", { path: "a/", content: "" })).toBe("Error: a/ names a folder, not a file.");
  expect(readdirSync(outside)).toEqual(["there"]);
  expect(readFileSync(join(outside, "there"), "utf8")).toBe("kept");
  expect(await call("write_file", { path: "a/b/c.txt", content: "é" })).toBe("Created a/b/c.txt (2 bytes).");
  expect(existsSync(join(workdir, "a/b/c.txt"))).toBe(true);
});

test("write_file refuses a file that changed since the agent read it, until the agent reads it again", async () => {
  const { job, call, workdir } = await toolbox({ f: "one\n" }, { tools });
  const agent = job.spawn({ tools: ["read_file", ...tools] });
  await callAs(agent, "read_file", { path: "./f" });
  const fork = agent.fork();
  await call("write_file", { path: "f", content: "one\ntwo\n" });
  const refusal = "Error: f has changed since you read it. Read it again, and then make your change.";

  expect(await callAs(fork, "write_file", { path: "f", content: "lost" })).toBe(refusal);
  expect(await callAs(agent, "edit_file", { path: "f", old_string: "one", new_string: "1" })).toMatch(/^Edited/);
  expect(await callAs(agent, "write_file", { path: "f", content: "lost" })).toBe(refusal);
  expect(readFileSync(join(workdir, "f"), "utf8")).toBe("1\ntwo\n");

  await callAs(agent, "read_file", { path: "f" });
  expect(await callAs(agent, "write_file", { path: "f", content: "three" })).toMatch(/^Replaced/);
  expect(await callAs(agent, "write_file", { path: "f", content: "four" })).toMatch(/^Replaced/);
});
