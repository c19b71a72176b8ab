// The user's own `claude` program, run once for each request. It holds the login, and we hold the tools.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import type { RawMessageStreamEvent } from "@anthropic-ai/sdk/resources/messages";
import { z } from "zod";
import { TroupeError } from "../contracts/errors.js";
import { textOf } from "../contracts/message.js";
import type { ProviderEvent, ProviderRequest } from "../contracts/provider.js";
import { oneLine } from "../contracts/text.js";
import { BoundedOutput } from "../process/output.js";
import { startProcess } from "../process/start.js";
import { anthropicTokens } from "./anthropic-decoder.js";
import { type Connection, DEFAULT_CLAUDE_MODEL, type ProviderContext } from "./connection.js";
import { isLeast } from "./families.js";
import { cutOff, serviceError } from "./faults.js";
import { argumentsOf } from "./json.js";
import { publishedFacts } from "./models.js";
import { replyEndingIn } from "./stops.js";

const OUTPUT_FLAGS = ["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"];
/** No tool, MCP server, hook or memory of its own, so that nothing happens outside our permissions. */
const CONFINING_FLAGS = ["--tools", "", "--strict-mcp-config", "--setting-sources", "", "--no-session-persistence"];
/** Systems limit the size of one argument. A longer system prompt goes in on stdin. */
const MAX_ARGUMENT_BYTES = 100_000;
const MAX_LINE_LENGTH = 64 * 1024 * 1024;
const STDERR_BYTES = 2048;

const count = z.number().nullish();
const resultSchema = z.object({
  subtype: z.string().default("success"),
  is_error: z.boolean().default(false),
  result: z.string().default(""),
  errors: z.array(z.string()).default([]),
  stop_reason: z.string().nullish(),
  api_error_status: count,
  usage: z
    .object({
      input_tokens: count,
      output_tokens: count,
      cache_read_input_tokens: count,
      cache_creation_input_tokens: count,
    })
    .optional(),
});

interface Line {
  type?: string;
  subtype?: string;
  event?: RawMessageStreamEvent;
}

export async function openClaudeCli({ settings }: ProviderContext): Promise<Connection> {
  const command = claudeCommand(settings.claudeBin);
  return {
    transport: { own: { capabilities: {}, stream: (request, { signal }) => run(command, request, signal) } },
    defaultModel: DEFAULT_CLAUDE_MODEL,
    nativeTools: false,
    facts: { credential: `the login of ${settings.claudeBin}` },
    // It takes no cap, retries by itself and places its own cache marks.
    describe: async (model) => ({ ...publishedFacts(model), takesReplyCap: false }),
  };
}

/** The program runs in another folder, so a relative path is resolved first. */
function claudeCommand(claudeBin: string): string {
  return basename(claudeBin) === claudeBin ? claudeBin : resolve(claudeBin);
}

async function* run(command: string, request: ProviderRequest, signal: AbortSignal): AsyncGenerator<ProviderEvent> {
  const { model, reasoningEffort, system } = request;
  const fits = Buffer.byteLength(system) <= MAX_ARGUMENT_BYTES && !system.includes("\0");
  const args = [
    ...OUTPUT_FLAGS,
    ...CONFINING_FLAGS,
    ...["--model", model, "--effort", isLeast(reasoningEffort) ? "low" : reasoningEffort],
    ...["--system-prompt", (fits && system) || "Continue the conversation, following any instructions at its start."],
  ];
  // Its own variables may hold its login. They are withheld from children unless passed by name, as here.
  const own = Object.entries(process.env).filter(([name]) => name.startsWith("CLAUDE_CODE_"));
  // An empty folder has no instructions or files for it to pick up.
  const cwd = await mkdtemp(join(tmpdir(), "troupe-claude-"));
  try {
    const child = startProcess({ command, args, cwd, env: Object.fromEntries(own) as Record<string, string> }, signal);
    const stderr = new BoundedOutput(STDERR_BYTES);
    child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
    child.stdin.end(promptOf(request, fits ? "" : system));
    try {
      yield* eventsOf(child.stdout);
      const { code } = await child.exited.catch(() => {
        throw new TroupeError("config", `Cannot start ${command}. Install Claude Code, or name it with --claude-bin.`);
      });
      if (code) throw failureOf(`${command} ended with code ${code}: ${stderr}`);
    } finally {
      child.stop();
    }
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** The program takes one prompt, so the conversation is written out. The codec has already made text of the tools. */
function promptOf({ messages }: ProviderRequest, system: string): string {
  const turns = messages.map((message) => {
    const text = message.role === "assistant" ? textOf(message) : message.role === "user" ? message.content : "";
    return `<${message.role}>\n${text.replace(/<\/(user|assistant)>/g, "<\\/$1>")}\n</${message.role}>`;
  });
  const prompt = [system && `<instructions>\n${system}\n</instructions>`, ...turns].filter(Boolean).join("\n");
  // It would attach the file that "@/path" names. A word joiner stops that, and leaves decorators as they are.
  const inert = prompt.replace(/(?<!\w)@(?=["~/\\]|[A-Za-z]:|[^\s@]*\.\.)/g, "@\u2060");
  return `${inert}\nWrite the assistant's next message, without the tags.`;
}

async function* eventsOf(stdout: Readable): AsyncGenerator<ProviderEvent> {
  let streamed = "";
  let stop: string | null | undefined;
  for await (const text of linesOf(stdout)) {
    const line: Line = argumentsOf(text);
    const { event } = line;
    if (event?.type === "content_block_delta" && event.delta.type === "text_delta") {
      streamed += event.delta.text;
      yield { type: "text-delta", delta: event.delta.text };
    } else if (event?.type === "content_block_delta" && event.delta.type === "thinking_delta") {
      yield { type: "thinking-delta", delta: event.delta.thinking };
    } else if (event?.type === "message_delta") stop = event.delta.stop_reason;
    // Its own second attempt would repeat the text. The gate makes that attempt instead.
    else if (streamed && !stop && (line.subtype === "api_retry" || event?.type === "message_start"))
      throw cutOff("the claude program began it again");
    else if (line.type === "result") {
      const result = resultSchema.parse(line);
      if (result.is_error || result.subtype !== "success")
        throw failureOf(result.result || result.errors.join(" ") || result.subtype, result.api_error_status);
      if (!streamed && result.result) yield { type: "text-delta", delta: result.result };
      const usage = anthropicTokens(result.usage);
      const { message } = replyEndingIn({ reason: result.stop_reason ?? stop ?? "end_turn" }, [], { tokens: usage });
      yield { type: "done", stopReason: message.stopReason, usage };
    }
  }
}

/** Splits on LF alone: JSON may hold U+2028 as it is, which `readline` would take for the end of a line. */
async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of stream.setEncoding("utf8") as AsyncIterable<string>) {
    const [first = "", ...others] = chunk.split("\n");
    const lines = [rest + first, ...others];
    rest = lines.pop() ?? "";
    if (rest.length > MAX_LINE_LENGTH) throw new TroupeError("service", "The claude program printed an endless line.");
    yield* lines;
  }
  yield rest;
}

/** The program often gives only words. It has already retried what could be retried. */
function failureOf(said: string, status?: number | null): TroupeError {
  const text = `The claude program failed: ${oneLine(said, 400)}`;
  if (/\/login|not logged in|invalid api key|token has expired/i.test(said))
    return new TroupeError("auth", `${text} Run "claude" and log in.`);
  if (/usage limit|hit your .{0,20}limit|credit balance/i.test(said)) return new TroupeError("quota", text);
  const known = status ?? Number(/API Error: (\d{3})/.exec(said)?.[1]);
  const error = serviceError({ message: said }, known || 400);
  return known || error.kind === "context" ? error : new TroupeError("service", text);
}
