import { TroupeError } from "../contracts/errors.js";
import type { Driver, DriverSpec } from "../contracts/provider.js";
import { anthropicDriver } from "./anthropic.js";
import { chatDriver } from "./chat.js";
import { responsesDriver } from "./responses.js";

/** Builds a driver from plain data, on whichever thread needs it. */
export async function createDriver(spec: DriverSpec): Promise<Driver> {
  const driver = await wireDriver(spec);
  return spec.codec ? (await import("./codecs/driver.js")).withCodec(driver, spec.codec) : driver;
}

async function wireDriver(spec: DriverSpec): Promise<Driver> {
  if (spec.dialect === "bedrock" || spec.dialect === "vertex")
    return anthropicDriver(spec, (await import("./claude-hosts.js")).CLAUDE_HOSTS[spec.dialect]);
  if (spec.wire === "anthropic") return anthropicDriver(spec);
  if (spec.wire === "chat") return chatDriver(spec);
  if (spec.wire === "responses" || spec.wire === "codex") return responsesDriver(spec);
  if (!spec.provider) throw new TroupeError("config", `There is no wire format named ${spec.wire}.`);
  const [{ providerDriver }, { loadProvider }] = await Promise.all([import("./own.js"), import("./extensions.js")]);
  return providerDriver(await loadProvider(spec.provider));
}
