import { expect, test } from "vitest";
import { z } from "zod";
import { tool } from "../../src/contracts/tool.js";
import { BUILT_IN_TOOLS, TASK_TOOLS } from "../../src/tools/names.js";
import { folder } from "../support/harness.js";
import { scriptedJob, toolbox } from "./support.js";

test("every built-in can be named and declares what it touches, and a wrong name lists them", async () => {
  const { job } = await toolbox({}, { tools: [] });
  const { setup } = await job.spawn({ tools: BUILT_IN_TOOLS }).wake();

  expect([...setup.tools.values()].filter(({ security }) => security).map(({ name }) => name)).toEqual(BUILT_IN_TOOLS);
  expect(() => job.spawn({ tools: ["cat"] })).toThrow(/no built-in tool named "cat".*read_file/);
});

test("a spilled result can be read on, and nothing else of the session can", async () => {
  const long = tool("long", "", z.object({}), () => Array.from({ length: 9000 }, (_, index) => index + 1).join("\n"));
  const tools = [long, "read_file", "read_spilled", "write_file"];
  const { call } = await toolbox({}, { tools, session: "s", settings: { sessionsDir: folder() } });
  const path = /are in (\S+)/.exec(await call("long"))[1];

  expect(await call("read_spilled", { path, offset: 9000 })).toBe("9000\t9000");
  expect(await call("read_spilled", { path: path.split("/").at(-1), offset: 9000 })).toBe("9000\t9000");
  expect(await call("read_file", { path, offset: 9000 })).toBe("9000\t9000");
  expect(await call("read_spilled", { path: "../journal.sqlite3" })).toMatch(/^Error: .*no such file/);
  expect(await call("read_file", { path: `${path}/../../journal.sqlite3` })).toMatch(/^Error: Denied/);
  expect(await call("write_file", { path, content: "" })).toMatch(/^Error: Denied/);
});

test("the task list is shared by a job's agents and lasts across a resume", async () => {
  const options = { tools: TASK_TOOLS, session: "s", settings: { sessionsDir: folder() } };
  const first = await toolbox({}, options);
  await first.call("TaskCreate", { subject: "Read", description: "All of it." });
  await first.call("TaskUpdate", { id: "1", status: "completed" });
  await first.close();
  const { call } = await toolbox(first.workdir, options);
  await call("TaskCreate", { subject: "Write" });

  expect(await call("TaskList")).toBe("1. [completed] Read\n2. [pending] Write");
  expect(await call("TaskGet", { id: 1 })).toBe("1. [completed] Read\nAll of it.");
  expect(await call("TaskUpdate", { id: 3 })).toMatch(/^Error: There is no task 3/);
});

test("ask_user reaches the handler, and final_answer ends the run with no further request", async () => {
  const { job, simulator } = await scriptedJob(
    ({ turn, toolResults }) => ({
      toolCalls: [
        turn === 1
          ? { name: "ask_user", args: { question: "Which?", options: ["a", "b"] } }
          : { name: "final_answer", args: { answer: `It is ${toolResults[0].text}.` } },
      ],
    }),
    { onAsk: ({ options }) => options[1] },
  );

  expect((await job.spawn({ tools: ["ask_user", "final_answer"] }).send("Go.")).text).toBe("It is b.");
  expect(simulator.requests).toHaveLength(2);
});
