// The simulated model behind every route: it reads a request, asks the script, and keeps the cache and the bill.
import type { IncomingHttpHeaders } from "node:http";
import { abortable } from "../contracts/async.js";
import { costOf, TIER_PRICE_SHARES } from "../contracts/price.js";
import { addUsage, NO_USAGE, promptTokens, type Tokens, type Usage } from "../contracts/usage.js";
import { PromptCache } from "./cache.js";
import { modelOf, priceOf } from "./defaults.js";
import { complete } from "./reply.js";
import { demand } from "./rules.js";
import { asTextCalls, withTextTools } from "./text-tools.js";
import type {
  Block,
  CompleteReply,
  Format,
  ScriptedReply,
  SimulatedFault,
  SimulatedRequest,
  SimulatorOptions,
} from "./types.js";

/** With the quirk `own-charge`, what a request costs as a share of the listed price. */
const OWN_CHARGE_SHARE = 1.2;

export interface Bill extends Usage {
  costUsd: number;
  /** All that arrived, refused ones too. */
  requests: number;
  /** The most streams that were open at once. */
  peakConcurrent: number;
}

/** A request that has been read, and not yet answered. */
export interface Question {
  format: Format;
  request: SimulatedRequest;
  blocks: Block[];
  /** The fault that the options have for it. */
  fault: SimulatedFault | undefined;
}

/** A prompt as the cache sees it. What it writes is readable only after `publish`. */
export interface Prompt {
  input: Omit<Tokens, "outputTokens">;
  overflows: boolean;
  publish(): void;
}

export class SimulatedModel {
  readonly requests: SimulatedRequest[] = [];
  readonly scriptErrors: unknown[] = [];
  readonly bill: Bill = { ...NO_USAGE, costUsd: 0, requests: 0, peakConcurrent: 0 };
  readonly #cache: PromptCache;
  #calls = 0;

  constructor(private readonly options: SimulatorOptions) {
    this.#cache = new PromptCache(options.limits?.cacheTtlMs ?? 300_000);
  }

  /** Throws for a request that the service would answer with 400. `path` is absent for one in a batch. */
  read(format: Format, source: string, headers: IncomingHttpHeaders, path?: string): Question {
    const { faults, quirks = [], record = true, provider } = this.options;
    const index = this.bill.requests++;
    const inBatch = path === undefined;
    const mayHoldLoneSurrogate = /\\ud[89a-f]/i.test(source);
    const body = JSON.parse(source, mayHoldLoneSurrogate ? wellFormed : undefined) as Record<string, unknown>;
    demand(!(inBatch && "stream" in body), "stream is not supported in a batch");
    const liveTier = body.service_tier === "flex" ? "flex" : undefined;
    const implied = {
      // The formats read only requests that stream.
      ...(inBatch && { stream: true }),
      // Azure is given a deployment's name, and knows the model behind it.
      ...(provider === "azure-openai" && { model: modelOf(this.options) }),
    };
    const parsed = format.parse({ ...body, ...implied }, { headers, quirks, provider, path });
    const { blocks, ...fields } = withTextTools(parsed);
    const { messages } = fields;
    const asked = messages.findLastIndex(({ role }) => role === "user");
    const request: SimulatedRequest = {
      ...fields,
      format: format.name,
      prompt: messages[asked]?.text ?? "",
      toolResults: messages
        .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
        .filter(({ role }) => role === "tool"),
      turn: 1 + messages.slice(asked + 1).filter(({ role }) => role === "assistant").length,
      tier: inBatch ? "batch" : liveTier,
      path,
      headers,
      body,
    };
    if (record) this.requests.push(request);
    return { format, request, blocks, fault: typeof faults === "function" ? faults(request) : faults?.[index] };
  }

  /** Looks the prompt up in the cache, and holds it against the window. */
  look({ format, request, blocks }: Question): Prompt {
    const { input, publish } = this.#cache.look(blocks, format.cache(request.model));
    const window = this.options.limits?.contextWindow ?? Number.POSITIVE_INFINITY;
    const overflows = promptTokens({ ...input, outputTokens: 0 }) > window;
    if (!overflows || this.options.runtime !== "ollama") return { input, overflows, publish };
    // Ollama drops what does not fit, and only its count shows it.
    return { input: { ...input, inputTokens: window, cacheReadTokens: 0 }, overflows: false, publish };
  }

  /** Nothing if the script threw. Stops waiting for it once the client has gone. */
  async script(request: SimulatedRequest, signal: AbortSignal): Promise<ScriptedReply | undefined> {
    try {
      const answer = await abortable(Promise.resolve(this.options.respond(request, { signal })), signal);
      if (answer === undefined) throw new Error(`respond gave nothing for ${JSON.stringify(request.prompt)}.`);
      return typeof answer === "string" ? { text: answer } : answer;
    } catch (error) {
      signal.throwIfAborted();
      this.scriptErrors.push(error);
      return undefined;
    }
  }

  /** Fills in the script's reply, and notes on the request what it used and costs. */
  write(
    { format, request }: Question,
    { input }: Prompt,
    script: ScriptedReply,
  ): { reply: CompleteReply; usage: Tokens } {
    const { quirks = [] } = this.options;
    const cap = quirks.includes("ignores-cap") ? undefined : request.maxTokens;
    const { reply, outputTokens } = complete(asTextCalls(script, request), cap, () => `call_${++this.#calls}`);
    const usage = { ...input, outputTokens };
    const tierShare = request.tier ? TIER_PRICE_SHARES[request.tier] : 1;
    const share = quirks.includes("own-charge") ? tierShare * OWN_CHARGE_SHARE : tierShare;
    Object.assign(request, { usage, status: 200, costUsd: share * costOf(priceOf(this.options, format.name), usage) });
    return { reply, usage };
  }

  charge({ usage = NO_USAGE, costUsd = 0 }: SimulatedRequest): void {
    Object.assign(this.bill, addUsage(this.bill, { ...usage, costUsd }));
  }
}

function wellFormed(_key: string, value: unknown): unknown {
  demand(typeof value !== "string" || value.isWellFormed(), "the body holds a lone surrogate");
  return value;
}
