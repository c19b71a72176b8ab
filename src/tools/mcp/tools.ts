import type { CallToolResult, ContentBlock, Tool as Listed } from "@modelcontextprotocol/sdk/types.js";
import type { Content, ContentPart, FilePart } from "../../contracts/content.js";
import { isMapping } from "../../contracts/data.js";
import { isMediaType } from "../../contracts/file-types.js";
import { sha256 } from "../../contracts/hash.js";
import type { Tool, ToolSecurity } from "../../contracts/tool.js";
import type { McpServer } from "./server.js";

export { McpServer } from "./server.js";

const MAX_NAME = 64;
const MAX_DESCRIPTION = 4096;

/** A server's tools as an agent's, sorted so that a conversation's prefix does not depend on the server's order. */
export async function toolsOf(server: McpServer, security: ToolSecurity): Promise<Tool[]> {
  const listed = new Map((await server.list()).map((tool) => [tool.name, tool]));
  return [...listed.values()]
    .map((tool) => adapt(server, tool, security))
    .sort((first, second) => (first.name < second.name ? -1 : 1));
}

function adapt(server: McpServer, listed: Listed, security: ToolSecurity): Tool {
  const { $schema: _dialect, ...parameters } = listed.inputSchema;
  return {
    name: safeName(`mcp__${server.name}__${listed.name}`),
    description: (listed.description ?? "").slice(0, MAX_DESCRIPTION).toWellFormed(),
    parameters: { properties: {}, ...parameters },
    security,
    // The server validates the rest, and its complaint goes to the model like ours would.
    parse(args) {
      if (!isMapping(args)) throw new Error("Expected an object.");
      return args;
    },
    isReadOnly: () => listed.annotations?.readOnlyHint === true,
    async execute(args, { signal, progress }) {
      const result = await server.call(listed.name, args as Record<string, unknown>, {
        signal,
        onprogress: (step) => progress(step.message ?? [step.progress, step.total ?? []].flat().join(" of ")),
      });
      if (result.isError) throw new Error(textOf(result));
      return contentOf(result);
    },
  };
}

/** A name that every model service takes. One that had to change ends in a hash, so that no two become the same. */
function safeName(name: string): string {
  const safe = name.replace(/[^\w-]/g, "_");
  if (safe === name && name.length <= MAX_NAME) return name;
  return `${safe.slice(0, MAX_NAME - 7)}_${sha256(name).slice(0, 6)}`;
}

function contentOf(result: CallToolResult): Content {
  const parts = result.content.map((block): ContentPart => fileIn(block) ?? { type: "text", text: blockText(block) });
  return parts.some(({ type }) => type === "file") ? parts : textOf(result);
}

/** An image or a PDF, of a type that models take. */
function fileIn(block: ContentBlock): FilePart | undefined {
  const embedded = block.type === "resource" && "blob" in block.resource ? block.resource : undefined;
  const [mediaType = "", base64] =
    block.type === "image" ? [block.mimeType, block.data] : [embedded?.mimeType, embedded?.blob];
  return base64 && isMediaType(mediaType)
    ? { type: "file", mediaType, data: Buffer.from(base64, "base64") }
    : undefined;
}

function textOf({ content, structuredContent }: CallToolResult): string {
  return content.map(blockText).join("\n") || JSON.stringify(structuredContent) || "[The tool gave no result.]";
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource":
      return "text" in block.resource ? block.resource.text : `[binary resource left out: ${block.resource.uri}]`;
    case "resource_link":
      return `[resource: ${block.uri}]`;
    default:
      return `[${block.type} left out: ${block.mimeType}]`;
  }
}
