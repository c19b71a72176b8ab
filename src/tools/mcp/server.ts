import { setMaxListeners } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  type Tool as Listed,
  ListToolsResultSchema,
  McpError,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import { abortable, ignore } from "../../contracts/async.js";
import { messageOf } from "../../contracts/errors.js";
import { packageVersion } from "../../contracts/package.js";
import type { Command } from "../../process/start.js";
import { ChildTransport } from "./stdio.js";

const START_TIMEOUT_MS = 30_000;
const GOODBYE_TIMEOUT_MS = 1000;
const MAX_TOOLS = 256;
/** The call's own deadline comes through its signal, so the SDK's is as long as a timer can be. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export type McpAddress =
  | { command: () => Promise<Command> | Command }
  /** `sse` is the transport that came before streamable HTTP. */
  | { url: string; headers?: Record<string, string>; sse?: boolean };

interface Connection {
  client: Client;
  transport: Transport;
  /** Aborts, with the reason, once no answer can come. */
  lost: AbortController;
  ready: Promise<void>;
}

/** One MCP server. It is started or dialled when it is needed, and again by the first call after it was lost. */
export class McpServer {
  #connection: Promise<Connection> | undefined;
  #closed = false;

  constructor(
    readonly name: string,
    private readonly address: McpAddress,
  ) {}

  list(): Promise<Listed[]> {
    return this.#using(async (client) => {
      const tools: Listed[] = [];
      if (!client.getServerCapabilities()?.tools) return tools;
      let cursor: string | undefined;
      for (let pages = 0; pages < MAX_TOOLS && tools.length <= MAX_TOOLS; pages++) {
        const request = { method: "tools/list", params: { cursor } };
        const page = await client.request(request, ListToolsResultSchema, { timeout: START_TIMEOUT_MS });
        tools.push(...page.tools);
        cursor = page.nextCursor;
        if (!cursor && tools.length <= MAX_TOOLS) return tools;
      }
      throw new Error(`it lists more than ${MAX_TOOLS} tools`);
    });
  }

  call(name: string, args: Record<string, unknown>, options: RequestOptions): Promise<CallToolResult> {
    const request = { method: "tools/call", params: { name, arguments: args } };
    return this.#using((client) =>
      client.request(request, CallToolResultSchema, { ...options, timeout: NO_TIMEOUT_MS }),
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    const { client, transport } = (await this.#connection?.catch(ignore)) ?? {};
    if (transport instanceof StreamableHTTPClientTransport) {
      await abortable(transport.terminateSession(), AbortSignal.timeout(GOODBYE_TIMEOUT_MS)).catch(ignore);
    }
    await client?.close();
  }

  async #using<T>(work: (client: Client) => Promise<T>): Promise<T> {
    if (this.#closed) throw new Error(`The MCP server ${this.name} is closed.`);
    this.#connection ??= this.#connect();
    const { client, transport, lost, ready } = await this.#connection;
    try {
      await ready;
      return await abortable(work(client), lost.signal);
    } catch (error) {
      const { cause = error } = error as Error;
      const why =
        (transport instanceof ChildTransport && transport.death) || revisionMismatch(cause) || messageOf(cause);
      throw new Error(`The MCP server ${this.name} failed: ${why}`);
    }
  }

  async #connect(): Promise<Connection> {
    const transport = await transportFor(this.address);
    const client = new Client({ name: "troupe", version: packageVersion() });
    const lost = new AbortController();
    setMaxListeners(0, lost.signal);
    const lose = (reason: unknown): void => {
      if (lost.signal.aborted) return;
      lost.abort(reason);
      this.#connection = undefined;
      client.close().catch(ignore);
    };
    client.onclose = () => lose(new Error("the connection closed"));
    // Over HTTP a broken stream is only reported here, and its call would wait for its deadline. A ping tells if it is dead.
    let probing = false;
    client.onerror = () => {
      if (probing) return;
      probing = true;
      client.ping({ timeout: START_TIMEOUT_MS }).then(
        () => {
          probing = false;
        },
        (error: unknown) => {
          if (!(error instanceof McpError)) lose(error);
        },
      );
    };
    // The deadline of the request does not cover an event stream that never opens.
    const ready = abortable(
      client.connect(transport, { timeout: START_TIMEOUT_MS }),
      AbortSignal.timeout(2 * START_TIMEOUT_MS),
    );
    ready.catch(lose);
    return { client, transport, lost, ready };
  }
}

async function transportFor(address: McpAddress): Promise<Transport> {
  if ("command" in address) return new ChildTransport(await address.command());
  const OverHttp = address.sse ? SSEClientTransport : StreamableHTTPClientTransport;
  return new OverHttp(new URL(address.url), { requestInit: { headers: address.headers, redirect: "error" } });
}

/** Names each side's revisions, where the error says that they share none. Over HTTP its data is in the message. */
function revisionMismatch(error: unknown): string | undefined {
  const said = `${messageOf(error)} ${JSON.stringify(error instanceof McpError ? error.data : "")}`;
  if (!/protocol.?version/i.test(said)) return undefined;
  const named = new Set(said.match(/\d{4}-\d\d-\d\d/g));
  const theirs = [...named].filter((revision) => !SUPPORTED_PROTOCOL_VERSIONS.includes(revision));
  const ours = SUPPORTED_PROTOCOL_VERSIONS.join(", ");
  return `it speaks ${theirs.join(", ") || "another revision"} of the protocol, and Troupe speaks ${ours}.`;
}
