import { onTestFinished } from "vitest";
import { z } from "zod";
import { Bus } from "../../src/bus/bus.js";
import { settingsSchema } from "../../src/config/settings.js";
import { tool } from "../../src/contracts/tool.js";
import { JobGuard } from "../../src/guard/job-guard.js";
import { folder } from "../support/harness.js";
import { lacking } from "../support/needs.js";

const BUBBLEWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"];

export const HAS_SANDBOX =
  process.platform === "darwin" || !lacking("the tests in a sandbox", BUBBLEWRAP, ["socat", "-V"], ["rg", "-V"]);

export const ruleFile = (...rules) => JSON.stringify({ version: 1, rules });

/** A real guard that is asked about calls. No tool ever runs. */
export async function guardOver({ files = {}, workdir = folder(files), rules, settings = {}, policy, answer } = {}) {
  const bus = new Bus();
  const events = [];
  bus.events$.subscribe((event) => events.push(event));
  const permissionFiles = { inlineRules: rules, ...settings.permissionFiles };
  const job = {
    settings: settingsSchema.parse({ ...settings, permissionFiles }),
    workspace: { workdir, readable: [] },
    bus,
  };
  const guard = await JobGuard.open(job, { policy });
  onTestFinished(() => guard.close());
  const call = (name, args) => ({
    agentId: "agent",
    runId: "run",
    args,
    tool: tool(name, "", z.object({}), () => {}, {
      readOnly: ["read_file", "grep", "ls"].includes(name),
      security: { network: name === "web_fetch" ? "unrestricted" : "none" },
    }),
    emit: (event) => bus.emit(event),
    approve: async () => answer,
  });
  const outcome = (work) =>
    work.then(
      () => "allow",
      (error) => error.message,
    );
  return {
    guard,
    workdir,
    events,
    /** "allow", or what the model would be told. */
    decide: (name, args = {}) => outcome(guard.authorize(call(name, args))),
    reach: (first, url, address) => outcome(guard.checkUrl(call("web_fetch", { url: first }), url, address)),
  };
}
