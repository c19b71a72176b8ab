import { filesOf } from "../contracts/content.js";
import {
  bodiesOf,
  callsOf,
  type Frame,
  type Message,
  type MessageBody,
  type ToolResult,
} from "../contracts/message.js";
import { BYTES_PER_TOKEN } from "../contracts/text.js";

/** What a message may add to a request beyond its own text: role markers, ids and separators. */
const MESSAGE_OVERHEAD_BYTES = 16;

let serials = 0;

/**
 * One message, and through its parent all that came before it. A step never changes, so forks share their steps and a
 * fork is a reference. What is learned about one later is kept beside it: see `token-counts.ts` and the journal.
 */
export class Step {
  readonly serial: number = ++serials;
  /** The count of messages up to and including this one. */
  readonly length: number;
  /** The size of the whole conversation so far. A file counts as much as text of the same number of tokens. */
  readonly bytes: number;
  /** The tokens of the files so far. */
  readonly fileTokens: number;

  private constructor(
    readonly frame: Frame,
    readonly parent: Step | undefined,
    /** Absent on the first step, which is just the frame. */
    readonly message: Message | undefined,
    /** It is the frame, or part of the history that the conversation was started with. */
    readonly given: boolean,
  ) {
    this.length = parent ? parent.length + 1 : 0;
    const ownBytes = message ? bytesOf(message) : Buffer.byteLength(frame.system + JSON.stringify(frame.tools));
    this.bytes = (parent?.bytes ?? 0) + ownBytes;
    this.fileTokens = (parent?.fileTokens ?? 0) + (message ? fileTokensOf(message) : 0);
  }

  static start(frame: Frame, history: Iterable<Message> = []): Step {
    let step = new Step(frame, undefined, undefined, true);
    for (const message of history) step = new Step(frame, step, message, true);
    return step;
  }

  append(message: Message): Step {
    return new Step(this.frame, this, message, false);
  }

  /** Gives every open call a result, so that the conversation can go on with something else. */
  closeCalls(placeholder: string, known?: ReadonlyMap<number, ToolResult>): Step {
    const results = callsOf(this.message).map(
      (call, index) => known?.get(index) ?? { callId: call.id, name: call.name, content: placeholder, isError: false },
    );
    return results.length > 0 ? this.append({ role: "tool", results }) : this;
  }

  /** The messages after the first `skip`, oldest first. */
  messages(skip: number = 0): Message[] {
    const messages: Message[] = [];
    for (let step: Step | undefined = this; step?.message && step.length > skip; step = step.parent) {
      messages.push(step.message);
    }
    return messages.reverse();
  }

  /** This step or the nearest one before it that passes the test. */
  findLast(test: (step: Step) => boolean): Step | undefined {
    let step: Step | undefined = this;
    while (step && !test(step)) step = step.parent;
    return step;
  }

  /** Whether `earlier` is this step or one before it. */
  continues(earlier: Step): boolean {
    return this.findLast((step) => step.length <= earlier.length) === earlier;
  }
}

function fileTokensOf(message: Message): number {
  let tokens = 0;
  for (const body of bodiesOf(message)) for (const file of filesOf(body)) tokens += file.tokens;
  return tokens;
}

export function bytesOf(message: Message): number {
  const size = (text: string): number => Buffer.byteLength(text) + MESSAGE_OVERHEAD_BYTES;
  const sizeWithFiles = (body: MessageBody): number =>
    filesOf(body).reduce((sum, file) => sum + file.tokens * BYTES_PER_TOKEN, size(body.content));
  switch (message.role) {
    case "user":
      return sizeWithFiles(message);
    case "tool":
      return message.results.reduce(
        (sum, result) => sum + size(result.callId + result.name) + sizeWithFiles(result),
        0,
      );
    case "assistant":
      return message.parts.reduce(
        (sum, part) => sum + size(part.type === "tool-call" ? part.id + part.name + part.args : part.text),
        MESSAGE_OVERHEAD_BYTES,
      );
  }
}
