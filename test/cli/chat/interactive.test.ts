import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { visibleWidth } from "@earendil-works/pi-tui";
import { expect, onTestFinished, test, vi } from "vitest";
import { converse } from "../../../src/cli/chat/interactive.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { deferred, ignore } from "../../../src/contracts/async.js";
import { printable } from "../../../src/contracts/text.js";
import { Chat } from "../../../src/runtime/chat/chat.js";
import { folder, simulate } from "../../support/harness.js";

const [ENTER, ESCAPE, DOWN, UP] = ["\r", "\x1b", "\x1b[B", "\x1b[A"];

/** The lines that this output leaves, scrollback included. Every line that the chat paints, it paints whole. */
function painted(output: string) {
  const lines = [];
  let row = 0;
  for (const frame of output.split("\x1b[?2026h").slice(1)) {
    const [before, after] = frame.split("\x1b[J");
    const [back, ...written] = before.split("\x1b[2K");
    const rowsUp = (text) => Number(/\[(\d+)A/.exec(text)?.[1] ?? 0);
    lines.splice(Math.max(0, row - rowsUp(back)), Infinity, ...written);
    row = lines.length - rowsUp(after);
  }
  return lines.map((line) => printable(line).trimEnd()).join("\n");
}

/** The chat on a terminal that records what is written to it. `terminal.test.ts` uses a real one. */
async function chatWith(script, { files = {}, rules = [], options = {}, settings = {} } = {}) {
  const simulator = await simulate(script);
  const workdir = folder(files);
  vi.stubEnv("TROUPE_HOME", folder({ "permissions.json": JSON.stringify({ version: 1, rules }) }));
  const started = deferred();
  const terminal = {
    output: "",
    columns: 80,
    rows: 40,
    start: (press, resized) => started.resolve({ press, resized }),
    write: (text) => (terminal.output += text),
    ...{ stop: ignore, drainInput: ignore, hideCursor: ignore, showCursor: ignore },
  };
  const leave = new AbortController();
  const setting = { terminal, firstPrompt: "", signal: leave.signal };
  const ended = converse(settingsSchema.parse({ ...simulator.options, ...settings }), { workdir, ...options }, setting);
  onTestFinished(async () => {
    leave.abort();
    await ended;
    vi.unstubAllEnvs();
  });
  const { press, resized } = await Promise.race([started.promise, ended]);
  const shows = (pattern) =>
    vi.waitFor(() => {
      const text = painted(terminal.output);
      expect(text).toMatch(pattern);
      return text;
    }, 20_000);
  const say = (text) => [`\x1b[200~${text}\x1b[201~`, ENTER].forEach(press);
  return { simulator, workdir, terminal, ended, press, resized, say, shows };
}

const after =
  (...toolCalls) =>
  ({ turn, toolResults }) =>
    turn === 1 ? { toolCalls } : `Got: ${toolResults.map(({ text }) => text).join(" ")}`;

test("no escape in text, thinking, a call, a result, a label or a question reaches the terminal", async () => {
  const hostile = "\x1b[?1049h\x1b]52;c;aGk=\x07\x9b31m\x1bP";
  const { say, shows, press, terminal } = await chatWith(
    ({ prompt, turn }) => {
      if (prompt !== "go" || turn > 1) return { thinking: hostile, text: [...`${hostile} [a](b${hostile}) The end.`] };
      const toolCalls = [
        { name: "read_file", args: { path: "a.txt" } },
        { name: "read_file", args: { path: hostile } },
        { name: "write_file", args: { path: "b.txt", content: hostile } },
        { name: "spawn_agent", args: { prompt: hostile, label: hostile } },
        { name: "ask_user", args: { question: hostile, options: [hostile, "b"] } },
      ];
      return { text: `\`\`\`js${hostile}\n"${hostile}"\n\`\`\``, toolCalls };
    },
    { files: { "a.txt": hostile } },
  );
  say("go");
  await shows("Your answer");
  press(ENTER);
  await shows("The end.");

  for (const start of ["\x1b[?1049", "\x1b]52", "\x9b", "\x1bP"]) expect(terminal.output).not.toContain(start);
});

test("a retry takes back the partial text", async () => {
  let attempts = 0;
  const { say, shows, terminal } = await chatWith(() =>
    ++attempts === 1
      ? { text: ["A false ", "start ", "that ", "ends"], paceMs: 40, fault: { type: "cut", afterEvents: 5 } }
      : "The answer.",
  );
  say("go");

  expect(await shows("The answer.")).not.toContain("A false");
  expect(attempts).toBe(2);
  expect(terminal.output).toContain("Trying again");
});

test("a child's approval names it and shows the whole change, which is made only once allowed", async () => {
  const edit = { name: "edit_file", args: { path: "a.js", old_string: "keep\nold", new_string: "keep\nnew\x1b[8m" } };
  const delegate = after({ name: "spawn_agent", args: { prompt: "edit", label: "fixer" } });
  const { say, shows, press, workdir } = await chatWith(
    (request) => (request.prompt === "edit" ? after(edit) : delegate)(request),
    {
      files: { "a.js": "keep\nold\n" },
      rules: [{ tool: "edit_file", effect: "ask" }],
    },
  );
  const file = () => readFileSync(join(workdir, "a.js"), "utf8");
  say("first");
  const asked = await shows("Allow this edit_file call?");
  expect(asked).toMatch(
    /Agent "fixer" asks to use edit_file[\s\S]*path: a\.js\n +keep\n +- old\n +\+ new\\u\{1b\}\[8m/,
  );
  press("n");
  await shows(/✗ fixer: edit_file a\.js[\s\S]*└─ ✓ fixer[\s\S]*Got:/);
  expect(file()).toBe("keep\nold\n");

  say("second");
  await shows("Allow this edit_file call?");
  press("y");
  await shows(/✓ fixer: edit_file a\.js\n +keep\n +- old/);
  expect(file()).toBe("keep\nnew\x1b[8m\n");
});

test("a question takes one of its options, or the user's own words", async () => {
  const ask = { name: "ask_user", args: { question: "Which store?", options: ["SQLite", "Postgres"] } };
  const { say, shows, press } = await chatWith(after(ask));
  say("first");
  await shows(/Agent chat asks\n +Which store\?[\s\S]*Something else/);
  [DOWN, ENTER].forEach(press);
  await shows(/Got: .*Postgres/);

  say("second");
  await shows("Something else");
  [UP, ENTER].forEach(press);
  await shows(/Your answer:\n>/);
  [..."files", ENTER].forEach(press);
  await shows(/Got: .*files/);
});

test("Esc at an approval cancels the run, and what was queued goes back to the editor", async () => {
  const release = deferred();
  const { say, shows, press, simulator } = await chatWith(
    async ({ prompt }) => {
      await release.promise;
      return prompt === "first" ? { toolCalls: [{ name: "ls" }] } : `Heard ${prompt}`;
    },
    { rules: [{ tool: "ls", effect: "ask" }] },
  );
  say("first");
  say("second");
  await shows("next: second");
  release.resolve();
  await shows("Allow this ls call?");
  press(ESCAPE);
  await shows(/Cancelled\.\n\n─+\n second/);
  expect(simulator.requests).toHaveLength(1);

  press(ENTER);
  await shows("Heard second");
});

test("commands answer in place, a mistyped one costs nothing, and a path is a prompt", async () => {
  const { say, shows, press, simulator, ended } = await chatWith(({ prompt }) => `Heard ${prompt.slice(0, 60)}`);
  press("/");
  await shows(/clear[\s\S]*fork/);
  for (const key of "sk") press(key);
  await shows("skill:triage-finding");
  press("\x03");
  for (const text of ["/hlep", "/skill:none", "/undo", "/help", "/usr/bin is slow", "/cost", "/clear", "/undo"])
    say(text);

  const screen = await shows('Took back "/clear"');
  for (const text of [
    "no command /hlep",
    "nothing to undo",
    "/fork N PROMPT",
    "Heard /usr/bin is",
    "Saved by the cache",
  ])
    expect(screen).toContain(text);
  expect(simulator.requests).toHaveLength(1);
  say("/quit");
  await ended;
});

test("wide characters fit a terminal of any width", async () => {
  const { say, shows, press, resized, terminal } = await chatWith(
    () => "> - 漢字 😀\n\n| 一 | 二 |\n|-|-|\n| 三 | 四 |\n\n完",
  );
  for (const columns of [2, 3, 13, 41]) {
    Object.assign(terminal, { columns, output: "" });
    resized();
    say("/fork 2 漢字");
    // Too narrow for words: between its rules the dialog has four lines, and the editor one.
    await shows(/^─.*(\n[^─\n]+){4}\n─/m);
    press("1");
    await shows(/^─.*\n.*\n─/m);
    expect(Math.max(...painted(terminal.output).split("\n").map(visibleWidth))).toBeLessThanOrEqual(columns);
  }
});

test("a reply that is taller than the screen is printed once and whole, and the cursor never leaves the screen", async () => {
  const lines = (word) => Array.from({ length: 60 }, (_, index) => `${word} ${index}`);
  const text = [...lines("Said").map((line) => `${line}\n\n`), "```\n", ...lines("code").map((line) => `${line}\n`)];
  const { say, shows, terminal } = await chatWith(() => ({ text: [...text, "```\n\nThe end."], paceMs: 2 }));
  say("go");

  expect((await shows(/The end\.\n\n─/)).match(/(Said|code) \d+/g)).toEqual([...lines("Said"), ...lines("code")]);
  const climbs = [...terminal.output.matchAll(/\[(\d+)A/g)].map(([, rows]) => Number(rows));
  expect(Math.max(...climbs)).toBeLessThan(terminal.rows);
});

test("a prompt takes the files that it names, what a command printed, and the folder's AGENTS.md", async () => {
  const png = Buffer.from("89504e470d0a1a0a0000000d494844520000001000000010", "hex");
  const files = { "AGENTS.md": "\uFEFFUse tabs.\r\n", "a b.txt": "alpha", "shot.png": png, "private.txt": "shut" };
  const rules = [{ tool: "read_file", effect: "deny", when: { path: { glob: "private.txt" } } }];
  const { say, shows, press, simulator, workdir } = await chatWith(() => "Seen.", { files, rules });
  for (const key of "@sh") press(key);
  await shows("→ shot.png");
  press("\t");
  await shows("@shot.png");
  press("\x03");
  say("!echo $((6 * 7)); exit 3");
  await shows(/✗ .*\n? *42|42\n.*3/s);
  say("Read @private.txt");
  await shows(/Nothing was sent/);
  expect(simulator.requests).toEqual([]);

  say(`See @"a b.txt", @shot.png. Not @types/node, me@shot.png or @${folder({ key: "outside" })}/key`);
  await shows(/outside this folder/);
  press("n");
  await shows(/Seen\./);
  const [{ system, prompt, messages }] = simulator.requests;
  expect(system).toContain('<instructions path="AGENTS.md">\nUse tabs.\n');
  expect(prompt).toMatch(/^See .*command="echo.*42.*path="a b.txt".*1\talpha/s);
  expect(prompt).not.toContain("\toutside");
  expect(messages[0].files).toMatchObject([{ mediaType: "image/png" }]);

  say("/diff");
  await shows(/needs a git repository/);
  execFileSync("git", ["init", "--quiet"], { cwd: workdir });
  say("/diff");
  await shows(/\+alpha/);
});

test("/resume goes on with a saved chat, and /model with another model, under the one budget", async () => {
  const settings = { sessionsDir: folder() };
  const { say, shows, press, simulator, workdir } = await chatWith(({ prompt }) => `Heard ${prompt}`, {
    settings,
    options: { budget: { usd: 5 } },
  });
  symlinkSync(join(folder({ key: "a secret" }), "key"), join(workdir, "AGENTS.md"));
  const open = () =>
    Chat.open(settingsSchema.parse({ ...simulator.options, ...settings }), { workdir, session: "old" });
  const earlier = await open();
  await earlier.send("first").finally(earlier.close);
  expect(earlier.warnings).toEqual([expect.stringMatching(/^AGENTS.md is left out/)]);

  say("unsaved");
  say("/resume odl");
  say("/resume");
  await shows(/No chat is saved as "odl".*will be lost.*old .*first/s);
  press(ENTER);
  await shows(/session old/);
  say("/model no-such-price");
  say("/model claude-haiku-4-5");
  say("second");
  await shows(/session old.*Heard first.*no-such-price.*price.*Now claude-haiku-4-5.*Heard second/s);
  const { model, messages, system } = simulator.requests.at(-1);
  expect([model, ...messages.map(({ text }) => text)]).toEqual(["claude-haiku-4-5", "first", "Heard first", "second"]);
  expect(system).not.toContain("a secret");
});
