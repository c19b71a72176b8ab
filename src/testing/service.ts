// Answers HTTP requests as a service would: it checks the login, finds the route, and streams the reply.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer as readBytes } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../contracts/errors.js";
import { anthropicFormat } from "./anthropic.js";
import type { BatchRoutes } from "./batch-routes.js";
import { chatFormat } from "./chat.js";
import { bedrockFormat, isSignedForAws, vertexFormat } from "./clouds.js";
import { API_KEY } from "./defaults.js";
import { type HttpAnswer, refusalFor, refuses } from "./errors.js";
import type { CodexLogin } from "./login.js";
import type { Question, SimulatedModel } from "./model.js";
import { codexFormat, responsesFormat } from "./responses.js";
import { sideRoute } from "./routes.js";
import type { Format, RefusingFault, SimulatedFault, SimulatorOptions } from "./types.js";

const FORMATS: readonly Format[] = [
  anthropicFormat,
  chatFormat,
  codexFormat,
  responsesFormat,
  bedrockFormat,
  vertexFormat,
];

const DEFAULT_EVENTS_BEFORE_FAULT = 3;

export class SimulatedService {
  #open = 0;

  constructor(
    private readonly options: SimulatorOptions,
    private readonly model: SimulatedModel,
    private readonly login: CodexLogin,
    private readonly batches: BatchRoutes,
  ) {}

  async handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = incoming.url ?? "";
    const path = url.split("?")[0] ?? "";
    const format = FORMATS.find((each) => each.path.test(path));
    const bytes = await readBytes(incoming);
    if (path === "/oauth/token") return send(response, this.login.refresh(new URLSearchParams(bytes.toString())));
    if (!this.#admits(format, incoming, bytes)) {
      if (format) this.model.bill.requests += 1;
      return send(response, (format ?? chatFormat).error("auth", format ? "Simulated auth" : "Wrong key"));
    }
    if (!format) {
      const aboutBatches = await this.batches.answer(incoming, bytes);
      return send(response, aboutBatches ?? sideRoute(path, bytes.toString(), this.options));
    }

    let question: Question;
    try {
      question = this.model.read(format, bytes.toString(), incoming.headers, url);
    } catch (error) {
      return send(response, format.error("invalid", messageOf(error)));
    }
    const { request, fault } = question;
    const isFull = this.#open >= (this.options.limits?.concurrent ?? Number.POSITIVE_INFINITY);
    if (isFull) this.#refuse(response, format, { type: "rate-limit" });
    else if (fault && refuses(fault)) this.#refuse(response, format, fault);
    else await this.#stream(question, response);
    request.status = response.statusCode;
  }

  async #stream(question: Question, response: ServerResponse): Promise<void> {
    const { format, request } = question;
    const prompt = this.model.look(question);
    if (prompt.overflows) return this.#refuse(response, format, { type: "overflow" });
    const hangUp = new AbortController();
    const { signal } = hangUp;
    response.once("close", () => hangUp.abort());
    this.#open += 1;
    this.model.bill.peakConcurrent = Math.max(this.model.bill.peakConcurrent, this.#open);
    try {
      const script = await this.model.script(request, signal);
      if (!script) return send(response, format.error("invalid", "the simulator's script threw"));
      const fault = question.fault ?? script.fault;
      if (script.delayMs) await sleep(script.delayMs, undefined, { signal });
      if (fault && refuses(fault)) return this.#refuse(response, format, fault);
      const { reply, usage } = this.model.write(question, prompt, script);
      const events = format.events(reply, usage, request, this.options.quirks ?? [], this.options.provider);
      const sent = fault ? events.slice(0, eventsBefore(fault)) : events;
      // The first event of every format only opens the reply.
      const refusedBeforeOutput = fault?.type === "stream-error" && sent.length <= 1;
      if (!refusedBeforeOutput) this.model.charge(request);
      if (fault?.type === "gateway-timeout") return send(response, [504, "<html>504 Gateway Time-out</html>"]);
      if (format.cache(request.model).readable === "begun" && sent.length > 0) prompt.publish();

      const { contentType = "text/event-stream", frame = String } = format;
      response.writeHead(200, { "content-type": contentType });
      for (const text of script.paceMs ? sent : [sent.join("")]) {
        await new Promise((written) => response.write(frame(text), written));
        if (script.paceMs) await sleep(script.paceMs, undefined, { signal });
      }
      if (!fault) prompt.publish();
      if (fault?.type === "stall") await once(signal, "abort");
      else if (fault?.type === "cut") response.destroy();
      else if (fault?.type === "stream-error") response.end(frame(format.streamError(fault.error ?? "overloaded")));
      else response.end();
    } finally {
      this.#open -= 1;
    }
  }

  #refuse(response: ServerResponse, format: Format, fault: RefusingFault): void {
    send(response, refusalFor(format, fault, this.options));
  }

  #admits(format: Format | undefined, incoming: IncomingMessage, body: Buffer): boolean {
    const { headers } = incoming;
    if (format === codexFormat) return this.login.accepts(headers);
    if (format === bedrockFormat && isSignedForAws(incoming, body)) return true;
    const keyed =
      headers.authorization === `Bearer ${API_KEY}` || [headers["x-api-key"], headers["api-key"]].includes(API_KEY);
    return keyed || this.options.runtime !== undefined;
  }
}

function eventsBefore(fault: SimulatedFault): number {
  const given = "afterEvents" in fault ? fault.afterEvents : undefined;
  return given ?? DEFAULT_EVENTS_BEFORE_FAULT;
}

/** A body that is text goes as it is, and any other as JSON. */
function send(response: ServerResponse, [status, body, headers]: HttpAnswer): void {
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body));
}
