// OpenAI's Responses API, which the Codex backend speaks too. Nothing is stored, so each request replays it all.

import type {
  Response,
  ResponseCreateParams,
  ResponseInputContent,
  ResponseInputItem,
} from "openai/resources/responses/responses";
import { partsOf } from "../contracts/content.js";
import type { AssistantMessage, EncodedPart, Frame, Message, ReplyPart } from "../contracts/message.js";
import type { Driver, DriverSpec, Fragment, ModelRequest, Reply, ReplySink } from "../contracts/provider.js";
import { strictSchema } from "./answer-format.js";
import { Concessions } from "./concessions.js";
import { postForEvents, readWhole } from "./events.js";
import { familyName, openAiEffort, takesBreakpoints } from "./families.js";
import { argumentsOf, fieldsOf, wireJson } from "./json.js";
import { dataUrlOf, deployedName, markInLastBlock, pdfNameOf, temperatureOf } from "./request-parts.js";
import { type ResponsesReplay, responsesDecoder, responsesEventsOf } from "./responses-decoder.js";

const BREAKPOINT = Buffer.from(',"prompt_cache_breakpoint":{"mode":"explicit"}');

type Change = "no-temperature" | "no-format";
type Fields = Partial<ResponseCreateParams>;

export function responsesDriver(spec: DriverSpec): Driver {
  const codex = spec.wire === "codex";
  const marks = ({ model }: Frame): boolean => spec.promptCache && !codex && takesBreakpoints(model);
  /** Text whose last item ends in a block of input, where a breakpoint fits. */
  const input = (text: string, frame: Frame): Fragment => ({
    text,
    markAt: marks(frame) ? markInLastBlock(text) : undefined,
  });
  const concessions = new Concessions<Change>();

  function settingsOf({ frame, places, maxTokens, answerSchema }: ModelRequest, made: ReadonlySet<Change>): Fields {
    const takesTemperature = !codex && !made.has("no-temperature") && !openAiEffort(frame.model, frame.reasoningEffort);
    const constrains = answerSchema && familyName(frame.model) && !made.has("no-format");
    const schema = constrains ? strictSchema(answerSchema, "null") : undefined;
    return {
      max_output_tokens: codex ? undefined : maxTokens,
      temperature: takesTemperature ? temperatureOf(spec, frame) : undefined,
      text: schema && { format: { type: "json_schema", name: "answer", strict: true, schema } },
      // The service puts a fourth breakpoint on the last message by itself, unless it is told not to.
      prompt_cache_options: marks(frame) && !places.more ? { mode: "explicit" } : undefined,
    };
  }

  async function attempt(
    request: ModelRequest,
    settings: object,
    sink: ReplySink,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { frame, history, places, maxTokens, endpoint, sendInBatch } = request;
    const marked = [0, places.forkPoint, places.previousRequest].filter((place) => place !== undefined);
    const delivery = sendInBatch ? {} : { stream: true, service_tier: spec.serviceTier };
    const closing = Buffer.from(`],${fieldsOf({ store: false, ...settings, ...delivery })}}`);
    const body = [...history.chunks(marked, marks(frame) ? BREAKPOINT : undefined), closing];
    const decoder = responsesDecoder(sink, maxTokens);
    if (sendInBatch) {
      const answer = await sendInBatch(body);
      return readWhole(decoder, () => responsesEventsOf(answer as Response), sink);
    }
    // Codex routes to its cache by this header, so a family of forks shares it.
    const target =
      endpoint && codex ? { ...endpoint, headers: { ...endpoint.headers, "session-id": frame.cacheKey } } : endpoint;
    return postForEvents(target, body, decoder, sink, signal);
  }

  return {
    opening(frame) {
      const effort = openAiEffort(frame.model, frame.reasoningEffort);
      const tools = frame.tools.map((definition) => ({ type: "function", ...definition, strict: false }));
      const settings = fieldsOf({
        model: deployedName(spec, frame.model),
        ...(effort && { reasoning: { effort, summary: "auto" }, include: ["reasoning.encrypted_content"] }),
        ...(spec.promptCache && { prompt_cache_key: frame.cacheKey }),
        ...(tools.length > 0 && { tools }),
      });
      const head = `{${settings},"input":[`;
      // As an item, since top-level instructions spoil the cache of newer models.
      return frame.system ? input(head + wireJson(instructionsOf(frame.system)), frame) : { text: head };
    },
    message(message, index, frame) {
      const text = `${index > 0 || frame.system ? "," : ""}${wireJson(itemsOf(message, marks(frame))).slice(1, -1)}`;
      return message.role === "assistant" ? { text } : input(text, frame);
    },
    send: (request, sink, signal) =>
      concessions.send(
        request.frame.model,
        (made) => attempt(request, settingsOf(request, made), sink, signal),
        (message, made) => {
          const { temperature, text } = settingsOf(request, made);
          return [
            temperature !== undefined && message.includes("temperature") && "no-temperature",
            text && "no-format",
          ];
        },
      ),
  };
}

function instructionsOf(text: string): ResponseInputItem {
  return { type: "message", role: "developer", content: [{ type: "input_text", text }] };
}

function inputOf(part: EncodedPart): ResponseInputContent {
  if (part.type === "text") return { type: "input_text", text: part.text };
  if (part.mediaType !== "application/pdf") return { type: "input_image", image_url: dataUrlOf(part), detail: "auto" };
  return { type: "input_file", filename: pdfNameOf(part), file_data: dataUrlOf(part) };
}

function itemsOf(message: Message, inBlocks: boolean): object[] {
  if (message.role === "user") return [{ type: "message", role: "user", content: partsOf(message).map(inputOf) }];
  if (message.role === "assistant") return outputItemsOf(message);
  return message.results.map(({ callId, content, parts, isError }): ResponseInputItem => {
    if (parts) return { type: "function_call_output", call_id: callId, output: parts.map(inputOf) };
    const text = isError ? `Error: ${content}` : content;
    return { type: "function_call_output", call_id: callId, output: inBlocks ? [{ type: "input_text", text }] : text };
  });
}

function outputItemsOf({ parts }: AssistantMessage): object[] {
  const replayOf = (part: ReplyPart): ResponsesReplay => part.replay ?? {};
  // The service refuses a reasoning item without the item that followed it, and an item's id without its reasoning
  // item. So thinking at the end is dropped, and reasoning and ids go back only together: a codec loses the ids.
  const kept = parts.slice(0, parts.findLastIndex((part) => part.type !== "thinking") + 1);
  const reasoned = kept.some((part) => replayOf(part).reasoning) && kept.some((part) => replayOf(part).itemId);
  const items = (kept.length > 0 ? kept : [{ type: "text", text: "" } as const]).map((part) => {
    const { reasoning, itemId, phase } = replayOf(part);
    const identity = { id: reasoned ? itemId : undefined, status: "completed" };
    if (part.type === "thinking") return reasoned ? reasoning : undefined;
    if (part.type === "tool-call") {
      const written = JSON.stringify(argumentsOf(part.args));
      return { type: "function_call", ...identity, call_id: part.id, name: part.name, arguments: written };
    }
    const content = [{ type: "output_text", text: part.text, annotations: [] }];
    return { type: "message", ...identity, role: "assistant", phase: phase ?? undefined, content };
  });
  return items.filter((item) => item !== undefined);
}
