import { z } from "zod";

const text = z.string().min(1);
const strings = z.record(text, z.coerce.string());

const ignored = z.unknown().optional().describe("Ignored.");
const transport = z
  .enum(["stdio", "http", "streamable-http", "streamable_http", "streamableHttp", "sse"])
  .optional()
  .describe("Needed only for sse, the older transport over HTTP.");

const server = z
  .strictObject({
    command: text.optional(),
    args: z.array(z.coerce.string()).optional(),
    env: strings.optional(),
    cwd: text.optional(),
    url: z.url({ protocol: /^https?$/ }).optional(),
    headers: strings.optional(),
    disabled: z.boolean().optional().describe("Leave the server out."),
    enabled: z.boolean().optional().describe("False is the same as disabled."),
    // What follows is written by other programs, so that their entries can be pasted.
    type: transport,
    transport,
    transportType: transport,
    autoApprove: ignored,
    alwaysAllow: ignored,
    trust: ignored,
    timeout: ignored,
    description: ignored,
  })
  .refine(
    ({ command, args, env, cwd, url, headers }) => (url ? !(command || args || env || cwd) : command && !headers),
    "Give either command, with args, env and cwd, or url, with headers",
  );

/** A name is part of its tools' names, where "__" ends it. */
const NAME = /^(?=.{1,32}$)[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$/;

export const mcpServersSchema = z.record(z.string(), server).superRefine((servers, context) => {
  for (const name of Object.keys(servers).filter((key) => !NAME.test(key))) {
    context.addIssue({ code: "custom", path: [name], message: 'A name is 1 to 32 letters, digits, "-" or single "_"' });
  }
});

export type McpServerSettings = z.output<typeof server>;
