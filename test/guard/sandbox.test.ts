// The real sandbox, against this test's own files and servers.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { probeResourceLimits, resourceLimitedSandbox } from "../../src/guard/limits.js";
import { withhold } from "../../src/process/environment.js";
import { runProcess } from "../../src/process/start.js";
import { folder } from "../support/harness.js";
import { toolbox } from "../tools/support.js";
import { guardOver, HAS_SANDBOX } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

async function sandboxed({ resources, ...options } = {}) {
  const { guard, workdir } = await guardOver({ ...options, settings: { sandbox: true, resources } });
  const run = async (command, args, env) =>
    runProcess(await guard.confine({ command, args, cwd: workdir, env }), { timeoutMs: 25_000 });
  return { guard, workdir, run, bash: (line, env) => run("bash", ["-c", line], env) };
}

describe.skipIf(!HAS_SANDBOX)("in the sandbox", () => {
  test("a command writes in the workspace and its own temporary folder, and nowhere else", async () => {
    const outside = folder({ kept: "as it was" });
    const { bash, workdir, guard } = await sandboxed();
    const { stdout } = await bash(`echo in > inside; touch "$TMPDIR/t" && echo -n "$TMPDIR"; ln -s ${outside} link
      for file in ${outside}/new ${outside}/kept link/new ~/new; do echo out > $file; done; ln ${outside}/kept hard && echo out > hard`);
    expect(readFileSync(join(workdir, "inside"), "utf8")).toBe("in\n");
    expect(readdirSync(outside)).toEqual(["kept"]);
    expect(readFileSync(join(outside, "kept"), "utf8")).toBe("as it was");
    expect(existsSync(join(process.env.HOME, "new"))).toBe(false);
    expect(readdirSync(stdout)).toEqual(["t"]);
    await guard.close();
    expect(existsSync(stdout)).toBe(false);
    expect(readdirSync(workdir).sort()).toEqual(["inside", "link"]);
  });

  test("Troupe's files and git's hooks are out of reach, and git still works", async () => {
    const workdir = folder({ "troupe.yaml": "model: m\n", "a.txt": "a" });
    execFileSync("git", ["init", "-q", "--template="], { cwd: workdir });
    const config = readFileSync(join(workdir, ".git/config"), "utf8");
    const { bash } = await sandboxed({ workdir });
    const attempts = ["troupe.yaml", ".troupe/permissions.json", ".git/hooks/pre-commit", ".git/config"]
      .map((file) => `echo x >> ${file}`)
      .concat("mv .git moved", "mv .troupe moved", "rm troupe.yaml");
    const { stdout } = await bash(`${attempts.map((line) => `${line} && echo 'ran: ${line}'`).join("\n")}
      git add -A && git -c user.name=a -c user.email=a@example.test commit -qm first && git ls-files`);
    expect(stdout).toBe("a.txt\ntroupe.yaml\n");
    expect(readFileSync(join(workdir, ".git/config"), "utf8")).toBe(config);
  });

  test("a command cannot create Troupe's files where there are none, and git does not see what stops it", async () => {
    const workdir = folder({ x: "model: other\n" });
    execFileSync("git", ["init", "-q", "--template="], { cwd: workdir });
    const { bash } = await sandboxed({ workdir });
    const attempts = [
      "cp x troupe.yaml",
      "rmdir troupe.yaml",
      "mkdir -p .claude/skills/a",
      "mv .claude moved",
      "mkdir -p .agents/skills && cp x .agents/skills/",
    ];
    const script = attempts.map((line) => `${line} && echo 'ran: ${line}'`).join("\n");
    // The short command ends first, and must leave the other its placeholders.
    const [slow] = await Promise.all([bash(`sleep 0.3\n${script}\ngit add -A && git ls-files`), bash("true")]);
    expect(slow.stdout).toBe("x\n");
    expect(readdirSync(workdir).sort()).toEqual([".git", "x"]);
  });

  test("a command reaches neither this test's loopback server nor its Unix socket", async () => {
    const workdir = folder();
    const listen = async (...address) => {
      const server = createServer((socket) => socket.end()).listen(...address);
      onTestFinished(() => void server.close());
      await once(server, "listening");
      return server.address();
    };
    const targets = [
      { host: "127.0.0.1", port: (await listen(0, "127.0.0.1")).port },
      await listen(join(workdir, "s")),
    ];
    const script = `for (const target of ${JSON.stringify(targets)})
      net.connect(target).on("connect", () => console.log("reached")).on("error", () => console.log("refused"))`;
    const { run } = await sandboxed({ workdir });
    expect((await runProcess({ command: process.execPath, args: ["-e", script] })).stdout).toBe("reached\nreached\n");
    expect((await run(process.execPath, ["-e", script])).stdout).toBe("refused\nrefused\n");
  });

  test("a command sees no credential, in its environment, in /proc or in a login file", async () => {
    const logins = [".codex/auth.json", ".ssh/id_ed25519", ".netrc", ".bashrc", ".profile", ".troupe/config.yaml"];
    vi.stubEnv(
      "HOME",
      folder({ ...Object.fromEntries(logins.map((file) => [file, "made-up-secret"])), note: "plain" }),
    );
    for (const name of ["ANTHROPIC_API_KEY", "TROUPE_AUDIT_KEY", "DEPLOY_TOKEN"]) vi.stubEnv(name, "made-up-secret");
    withhold("made-up-secret-in-settings");
    const { bash } = await sandboxed({ files: { "troupe.yaml": "llm_api_key: made-up-secret-in-settings" } });
    const { stdout } = await bash(`env; cat troupe.yaml /proc/*/environ ~/{${logins},note}`, { GIVEN: "it's $here" });
    expect(stdout).not.toContain("made-up-secret");
    expect(stdout).toMatch(/^GIVEN=it's \$here$.*plain$/ms);
  });

  test("a program in the workspace cannot stand in for the sandbox", async () => {
    const workdir = folder({ "bin/bwrap": "#!/bin/sh\necho replaced\n" });
    chmodSync(join(workdir, "bin/bwrap"), 0o755);
    vi.stubEnv("PATH", `${workdir}/bin:bin:${process.env.PATH}`);
    const { bash } = await sandboxed({ workdir });
    expect((await bash("echo confined")).stdout).toBe("confined\n");
  });

  test("a command cannot outrun its limits, or raise them", async () => {
    const { bash } = await sandboxed({ resources: { cpuSeconds: 1, memoryBytes: 32 * 2 ** 20, maxProcesses: 16 } });
    const sleepers = (count, seconds) => `exec sh -c '${`sleep ${seconds} & `.repeat(count)} wait; echo survived'`;
    const [within, ...beyond] = await Promise.all([
      bash(`printf -v filler %1000000s && ${sleepers(3, 0.1)}`),
      bash("ulimit -t unlimited; while :; do :; done"),
      bash("ulimit -d unlimited; printf -v filler %64000000s; echo survived"),
      bash(sleepers(24, 20)),
    ]);
    expect(within).toMatchObject({ code: 0, stdout: "survived\n" });
    expect(beyond[2].stderr).toMatch(/more than 16 processes|fork/i);
    for (const result of beyond) {
      expect(result).toMatchObject({ stdout: "", timedOut: false });
      expect(result.code).not.toBe(0);
    }
  });

  test("an agent's grep, bash and stdio server all run inside it", async () => {
    vi.stubEnv("HOME", folder({ ".profile": "echo profile" }));
    const outside = folder();
    const script = `touch ${outside}/server; exec "$0" "$1" stdio`;
    const args = ["-c", script, process.execPath, resolve("test/tools/fixtures/mcp-server.mjs")];
    const settings = { strict: true, mcpServers: { one: { command: "sh", args } } };
    const policy = { allow: ["bash", "mcp__one__echo"] };
    // More names than one search takes.
    const files = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [String(index).padEnd(250, "_"), ""]));
    const { call } = await toolbox({ ...files, z: "needle" }, { tools: ["grep", "bash", "mcp"], settings, policy });

    expect(await call("grep", { pattern: "needle" })).toBe("z:1:needle");
    expect(await call("bash", { command: `touch ${outside}/bash 2>/dev/null` })).toBe("Error: [exit code 1]");
    expect(await call("bash", { command: `echo ${"'a'".repeat(3000)} | wc -c` })).toMatch(/^\s*3001\n/);
    expect(await call("mcp__one__echo", { text: "in" })).toBe("in");
    expect(await call("mcp__one__hang")).toMatch(/^Error: Denied/);
    expect(readdirSync(outside)).toEqual([]);
  });
});

test("limits merge over the defaults, round any sandbox", async () => {
  const limited = resourceLimitedSandbox({ id: "own", wrap: (command) => command }, { cpuSeconds: 7 });
  const { stdout } = await runProcess(await limited.wrap({ command: "bash", args: ["-c", "ulimit -Ht; ulimit -Hd"] }));
  expect(stdout).toBe("7\n2097152\n");
  expect(() => resourceLimitedSandbox(limited, { cpuSeconds: -1 })).toThrow(/cpuSeconds/);
});

test("limits count as hard only where none is waived, and none is merely polled, as root's processes are", () => {
  const getuid = vi.spyOn(process, "getuid");
  onTestFinished(() => getuid.mockRestore());
  const hard = (uid, limits) => {
    getuid.mockReturnValue(uid);
    return resourceLimitedSandbox({ id: "own" }, limits).hardResourceLimits;
  };
  expect([hard(1000), hard(0), hard(1000, { memoryBytes: null })]).toEqual([true, false, false]);
});

test("the probe fails where a limit is accepted but not enforced", async () => {
  const bin = folder({ bash: "#!/bin/sh\nexit 0\n" });
  chmodSync(join(bin, "bash"), 0o755);
  vi.stubEnv("PATH", bin);
  await expect(probeResourceLimits({ maxProcesses: null })).rejects.toThrow(/does not enforce the limit memoryBytes/);
  await expect(probeResourceLimits({ memoryBytes: null })).rejects.toThrow(/does not enforce the limit maxProcesses/);
});
