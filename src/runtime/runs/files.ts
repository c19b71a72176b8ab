import { createWriteStream, type WriteStream } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import type { PhaseProgress, TroupeEvent } from "../../bus/events.js";
import { ignore } from "../../contracts/async.js";
import { messageOf } from "../../contracts/errors.js";
import { formatUsage } from "../../contracts/format.js";
import { oneLine, printable } from "../../contracts/text.js";
import { chargedUsage } from "../../contracts/usage.js";
import { replaceFile } from "../../store/atomic-file.js";
import { SPILL_FOLDER } from "../../supervisor/tool-calls.js";
import { LOG_FILE } from "./log.js";

const LOGGED_ARGS_WIDTH = 300;
const CHECKPOINT_EVERY_MS = 2000;

/** The files in a run's folder that are there for people. Nothing reads them back, so failing to write one stops nothing. */
export class RunFiles {
  readonly #log: WriteStream;
  /** The text of each agent's turn so far. */
  readonly #turns = new Map<string, string>();
  readonly #phases = new Map<string, PhaseProgress>();
  #writes: Promise<unknown>;
  #checkpointAt = 0;
  #complained = false;

  constructor(
    private readonly dir: string,
    private readonly notice: (message: string) => void,
  ) {
    this.#log = createWriteStream(join(dir, LOG_FILE), { flags: "a" }).on("error", this.#complain);
    this.#writes = mkdir(join(dir, SPILL_FOLDER), { recursive: true }).catch(this.#complain);
  }

  /** Replaces a file whole, so that a reader never sees half of it. */
  write(name: string, content: string): void {
    this.#writes = this.#writes
      .then(() => replaceFile(join(this.dir, name), `${printable(content).trimEnd()}\n`))
      .catch(this.#complain);
  }

  record(event: TroupeEvent): void {
    const entry = this.#entryFor(event);
    if (entry !== undefined && this.#log.writable) {
      const lines = printable(entry).trimEnd().replaceAll("\n", "\n    ");
      this.#log.write(`${new Date().toISOString()} [${event.agentId || "run"}] ${lines}\n`);
    }
    if ("phase" in event) this.#phases.set(event.phase, event.progress);
    if (!("spend" in event)) return;
    if (event.type === "task-done" && event.at < this.#checkpointAt + CHECKPOINT_EVERY_MS) return;
    this.#checkpointAt = event.at;
    const checkpoint = {
      version: 1,
      session: event.session,
      state: event.type === "swarm-done" ? event.state : "running",
      updatedAt: new Date(event.at).toISOString(),
      spend: event.spend,
      phases: Object.fromEntries(this.#phases),
    };
    this.write("checkpoint.json", JSON.stringify(checkpoint, null, 2));
  }

  async close(): Promise<void> {
    await Promise.all([this.#writes, finished(this.#log.end()).catch(ignore)]);
  }

  #entryFor(event: TroupeEvent): string | undefined {
    switch (event.type) {
      case "text-delta":
        this.#turns.set(event.agentId, (this.#turns.get(event.agentId) ?? "") + event.delta);
        return undefined;
      case "turn-done":
        return `turn done (${event.stopReason}): ${formatUsage(event.usage)}\n${this.#takeText(event.agentId)}`;
      case "turn-retry":
        this.#takeText(event.agentId);
        return `retry: ${event.reason}`;
      case "error":
        this.#takeText(event.agentId);
        return `error (${event.kind}): ${event.message}`;
      case "tool-exec-start":
        return `tool start: ${event.toolName} ${oneLine(JSON.stringify(event.args) ?? "", LOGGED_ARGS_WIDTH)}`;
      case "tool-exec-end":
        return `tool end: ${event.toolName}, ${event.isError ? oneLine(event.result, LOGGED_ARGS_WIDTH) : `${Buffer.byteLength(event.result)} bytes`}`;
      case "swarm-start":
        return `start: ${event.plan} on ${event.model}, ${event.files} files`;
      case "task-done":
        return `${event.state}: ${event.task} (${oneLine(event.label)})`;
      case "finding":
        return `finding (${event.finding.severity}, ${event.finding.status}): ${oneLine(event.finding.title)}`;
      case "notice":
        return `notice: ${event.message}`;
      case "swarm-done":
        return `summary: ${event.state}, ${event.findings} findings, ${formatUsage(chargedUsage(event.spend))}`;
      default:
        return undefined;
    }
  }

  #takeText(agentId: string): string {
    const text = this.#turns.get(agentId) ?? "";
    this.#turns.delete(agentId);
    return text;
  }

  readonly #complain = (error: unknown): void => {
    if (this.#complained) return;
    this.#complained = true;
    this.notice(`The session's log and other views are not complete: ${messageOf(error)}.`);
  };
}
