import { resolve } from "node:path";
import type { McpServerSettings } from "../config/mcp-servers.js";
import { once } from "../contracts/async.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { Tool, ToolSecurity } from "../contracts/tool.js";
import type { Scope, ToolLoader } from "../supervisor/scope.js";
import type { McpAddress } from "../tools/mcp/server.js";
import { MCP_TOOLS } from "../tools/names.js";
import { CHANGES_WORKSPACE } from "../tools/security.js";

const UNCONFINED: ToolSecurity = { network: "unrestricted", filesystem: "unrestricted", sideEffects: "external" };

/**
 * The loaders of `mcp_servers`' tools: one for each server, which fails if it does, and one for all, which leaves out
 * such a server with a notice. Nothing is loaded or started until an agent that has them wakes.
 */
export function mcpLoaders(scope: Scope, onClose: (close: () => unknown) => void): Map<string, ToolLoader> {
  const { mcpServers, strict } = scope.shared.settings;
  const loaders = new Map<string, ToolLoader>();
  for (const [name, settings] of Object.entries(mcpServers)) {
    if (settings.disabled || settings.enabled === false) {
      loaders.set(`${MCP_TOOLS}__${name}`, async () => []);
      continue;
    }
    if (strict && settings.url) {
      const why = "Strict mode only takes servers that it starts itself, in the sandbox.";
      throw new TroupeError("config", `The MCP server ${name} is reached over HTTP. ${why}`);
    }
    const load = async (): Promise<Tool[]> => {
      const { McpServer, toolsOf } = await import("../tools/mcp/tools.js");
      const server = new McpServer(name, addressOf(settings, scope));
      onClose(() => server.close());
      return toolsOf(server, strict ? CHANGES_WORKSPACE : UNCONFINED).catch((cause: unknown) => {
        throw new TroupeError("config", messageOf(cause), { cause });
      });
    };
    loaders.set(`${MCP_TOOLS}__${name}`, once(load));
  }
  const servers = [...loaders.values()];
  const without = (error: unknown): Tool[] => {
    scope.bus.emit({ type: "notice", message: `${messageOf(error)} (its tools are left out)` });
    return [];
  };
  const all = async (): Promise<readonly Tool[]> =>
    (await Promise.all(servers.map((load) => load().catch(without)))).flat();
  loaders.set(MCP_TOOLS, once(all));
  return loaders;
}

function addressOf(
  { command = "", args = [], env, cwd = ".", url, headers, type, transport, transportType }: McpServerSettings,
  scope: Scope,
): McpAddress {
  if (url) return { url, headers, sse: [type, transport, transportType].includes("sse") };
  return { command: () => scope.guard.confine({ command, args, env, cwd: resolve(scope.workspace.workdir, cwd) }) };
}
