import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Shell } from "../../src/tools/bash.js";
import { flagsFor, launch } from "../support/cli.js";
import { folder, simulate } from "../support/harness.js";
import { callAs, toolbox } from "./support.js";

const tools = ["bash", "BashOutput", "KillBash"];
/** Leaves the id of a grandchild that ignores polite signals in a file. */
const STUBBORN = "echo begun; (trap '' TERM; exec sleep 100) & echo $! > pid; wait";

const pidIn = (workdir) =>
  vi.waitFor(() => /^(\d+)\n$/.exec(readFileSync(join(workdir, "pid"), "utf8"))[1], { timeout: 40_000 });

function running(pid) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).trim().startsWith("Z");
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}

const gone = (pid) => vi.waitFor(() => expect(running(pid)).toBe(false), { timeout: 10_000 });
const idIn = (result) => /job-\w+/.exec(result)[0];

test("a command gives its output, progress and exit code, and gets no credential, even from the profile", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "not-for-children");
  vi.stubEnv("HOME", folder({ ".profile": "export ANTHROPIC_API_KEY=not-for-children PATH=/from-profile" }));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { call, workdir, events } = await toolbox({}, { tools });

  expect(await call("bash", { command: 'cat; echo "$PWD key=$ANTHROPIC_API_KEY"' })).toBe(
    `${workdir} key=\n[exit code 0]`,
  );
  expect(await call("bash", { command: "echo $PATH" })).toBe(`${process.env.PATH}:/from-profile\n[exit code 0]`);
  expect(await call("bash", { command: "echo 1; echo 2 >&2; echo 3; cat /dev/stdin; exit 7" })).toBe(
    "Error: 1\n2\n3\n[exit code 7]",
  );
  expect(events.filter(({ type }) => type === "tool-exec-progress").at(-1).progress).toMatch(/3\n$/);
});

test("cancelling ends the whole process group", async () => {
  const { call, workdir } = await toolbox({}, { tools });
  const cancel = new AbortController();
  const result = call("bash", { command: STUBBORN }, { signal: cancel.signal });
  const pid = await pidIn(workdir);
  expect(running(pid)).toBe(true);

  cancel.abort();

  await expect(result).rejects.toMatchObject({ kind: "cancelled" });
  await gone(pid);
});

test("a time-out ends the whole process group and keeps the output, and the model cannot raise the limit", async () => {
  const { call, workdir } = await toolbox({}, { tools, settings: { toolTimeoutSec: 77 } });

  expect(await call("bash", { command: "sleep 100", timeout: 0.01 })).toBe("Error: [timed out after 0.01 s]");
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  const result = call("bash", { command: STUBBORN, timeout: 500 });
  const pid = await pidIn(workdir);
  const [expire] = timers.mock.calls.find(([, ms]) => ms === 77_000);
  expire();

  expect(await result).toBe("Error: begun\n[timed out after 77 s]");
  await gone(pid);

  const id = idIn(await call("bash", { command: "sleep 100", background: true, timeout: 9000 }));
  timers.mock.calls.find(([, ms]) => ms === 1_800_000)[0]();
  expect(await call("BashOutput", { id, wait: 20 })).toBe("[timed out after 1800 s]");
});

test("a command does not outlive a Troupe that is killed", async () => {
  const simulator = await simulate(({ turn }) =>
    turn === 1
      ? { toolCalls: [{ name: "bash", args: { command: STUBBORN, background: true } }] }
      : new Promise(() => {}),
  );
  const cwd = folder();
  const { child } = launch(["-p", "go", ...flagsFor(simulator)], { cwd });
  const pid = await pidIn(cwd);
  await vi.waitUntil(() => simulator.requests.length === 2, { timeout: 40_000 });
  expect(running(pid)).toBe(true);

  child.kill("SIGKILL");

  await gone(pid);
});

test("a catastrophic command is refused before it could be started", async () => {
  const confine = vi.fn(() => Promise.reject(new Error("Nothing is started in this test.")));
  const [bash] = new Shell({ confine }, 1000).tools;
  const decide = (args) => bash.execute(bash.parse(args), {});

  await expect(decide({ command: "rm -rf /" })).rejects.toThrow(/^Refused/);
  await expect(decide({ command: "mkfs.ext4 /dev/sdz9", background: true })).rejects.toThrow(/^Refused/);
  await expect(decide({ command: `echo ${"é".repeat(60_000)}` })).rejects.toThrow(/longer than 100 KiB/);
  expect(confine).not.toHaveBeenCalled();
  await expect(decide({ command: 'echo "rm -rf /"' })).rejects.toThrow("Nothing is started");
});

test("a command that is cancelled before it starts gives back what the sandbox held for it", async () => {
  const onExit = vi.fn();
  const [bash] = new Shell({ confine: (command) => ({ ...command, onExit }) }, 1000).tools;
  const context = { signal: AbortSignal.abort(new Error("Cancelled.")) };

  await expect(bash.execute(bash.parse({ command: "true" }), context)).rejects.toThrow("Cancelled.");
  expect(onExit).toHaveBeenCalledOnce();
});

test("a background job's output is read once, and is bounded", async () => {
  const { call, workdir } = await toolbox({}, { tools });
  const command = "echo first; until [ -e go ]; do sleep 0.02; done; yes | head -c 6000000; echo last";
  const id = idIn(await call("bash", { command, background: true }));

  await vi.waitFor(async () => expect(await call("BashOutput", { id })).toBe("first\n[still running]"), {
    timeout: 10_000,
  });
  writeFileSync(join(workdir, "go"), "");

  expect(await call("BashOutput", { id, wait: 20 })).toMatch(
    /^y\n[\s\S]*middle of 5242\d{3} bytes[\s\S]*last\n\[exit code 0\]$/,
  );
  expect(await call("BashOutput", { id })).toBe("[exit code 0]");
  expect(await call("BashOutput", { id: "job-0" })).toMatch(/^Error: There is no background job/);
});

test("four background jobs run at most, and none outlives its agent or its job", async () => {
  const { call, job, workdir, close } = await toolbox({ "last/x": "" }, { tools });
  const background = (command) => call("bash", { command, background: true });
  const agent = job.spawn({ tools });
  await callAs(agent, "bash", { command: STUBBORN, background: true });
  const ids = [];
  for (let count = 0; count < 3; count++) ids.push(idIn(await background("sleep 100")));

  expect(await background("true")).toMatch(/^Error: 4 background jobs are running/);
  expect(await call("KillBash", { id: ids[0] })).toBe("[killed]");
  await background(`cd last; ${STUBBORN}`);
  const [first, last] = [await pidIn(workdir), await pidIn(join(workdir, "last"))];
  await agent.stop();
  await gone(first);
  expect(running(last)).toBe(true);
  await close();
  await gone(last);
});
