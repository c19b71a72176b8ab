import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { packageVersion } from "../../contracts/package.js";
import { addUsage, NO_USAGE, totalTokens, type Usage } from "../../contracts/usage.js";
import { capturesContent, clipped } from "./attributes.js";

const OPERATION = createContextKey("troupe.operation");

export interface SpanFailure {
  kind: string;
  message?: string;
}

/** An open span of Troupe's, which adds up what the model calls beneath it use. */
export class Operation {
  readonly span: Span;
  /** What is started in this context becomes its child. */
  readonly context: Context;
  readonly capturesContent: boolean;
  usage: Usage = NO_USAGE;
  readonly #parent: Operation | undefined;

  constructor(parent: Context, name: string, attributes: Attributes, kind: SpanKind = SpanKind.INTERNAL) {
    this.span = trace.getTracer("troupe-runtime", packageVersion()).startSpan(name, { attributes, kind }, parent);
    this.context = trace.setSpan(parent, this.span).setValue(OPERATION, this);
    this.#parent = Operation.of(parent);
    this.capturesContent = this.#parent?.capturesContent ?? capturesContent();
  }

  /** The nearest one that this context lies within. */
  static of(within: Context): Operation | undefined {
    return within.getValue(OPERATION) as Operation | undefined;
  }

  isBeneath(other: Operation): boolean {
    return this.#parent === other || this.#parent?.isBeneath(other) === true;
  }

  /** Runs `work` with this as the active span. */
  around<T>(work: () => T): T {
    return context.with(this.context, work);
  }

  charge(usage: Usage): void {
    this.usage = addUsage(this.usage, usage);
    this.#parent?.charge(usage);
  }

  /** Sets attributes that hold what people, models or files said, if the user has asked for those. */
  setContent(attributes: () => Attributes): void {
    if (this.capturesContent) this.span.setAttributes(attributes());
  }

  /** An error's message counts as content, since it can quote a prompt or a file. */
  end(failure?: SpanFailure): void {
    const { span, usage } = this;
    if (usage !== NO_USAGE)
      span.setAttributes({ "troupe.tokens": totalTokens(usage), "troupe.cost_usd": usage.costUsd ?? undefined });
    if (failure) {
      const message = this.capturesContent && failure.message ? clipped(failure.message) : undefined;
      span.setAttribute("error.type", failure.kind).setStatus({ code: SpanStatusCode.ERROR, message });
    }
    span.end();
  }
}
