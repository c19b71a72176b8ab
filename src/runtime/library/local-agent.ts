// One agent in strict mode. It is an ordinary agent: `startSupervisor` and `openJob` enforce the `strict` setting.
import { join } from "node:path";
import { z } from "zod";
import { existingFolder } from "../../config/folder.js";
import { type SettingsInput, settingsSchema, validated } from "../../config/settings.js";
import { closeAll, ignore } from "../../contracts/async.js";
import type { Codec } from "../../contracts/codec.js";
import type { ModuleRef } from "../../contracts/provider.js";
import type { Tool } from "../../contracts/tool.js";
import { assertRoomForInput } from "../../engine/context.js";
import { type AuditQuery, type AuditRecord, auditRecords, projectFolder, STATE_FILE } from "../../guard/project.js";
import type { Trail, TrailOptions } from "../../guard/trail.js";
import type { Agent as Actor } from "../../supervisor/agent.js";
import { newId } from "../../supervisor/ids.js";
import { BUILT_IN_TOOLS } from "../../tools/names.js";
import { Isolation } from "../edits/isolation.js";
import { openJob } from "../job.js";
import type { Skills } from "../skills/skills.js";
import { startSupervisor } from "../start.js";
import { jobShape, type TroupeOptions } from "./create-troupe.js";
import { type Diagnostics, diagnosticsOf } from "./diagnostics.js";
import { type Agent, AgentHandle } from "./handle.js";
import { LocalModel } from "./local-model.js";

export interface LocalAgentOptions
  extends TrailOptions,
    Pick<TroupeOptions, "workdir" | "budget" | "skills" | "onAsk">,
    Pick<SettingsInput, "maxTokens" | "maxTurns" | "maxConcurrent" | "permissionFiles" | "resources"> {
  model: LocalModel;
  modelName: string;
  /** Goes on with the session of this name, or starts it. Defaults to a new one. */
  session?: string;
  system?: string;
  /** Beside the built-in ones. Each must declare its `security`. */
  tools?: readonly (Tool | ModuleRef)[];
  codec?: SettingsInput["codec"] | Codec | ModuleRef;
}

export interface LocalDiagnostics extends Diagnostics {
  /** The integrity is that found at start-up, which refuses a damaged file. */
  persistence: { file: string; integrity: { ok: boolean; detail: string } };
  trace: { enabled: boolean; file?: string; integrity: "sha256" | "hmac-sha256" | "custom" };
}

export interface LocalAgent extends Agent, AsyncDisposable {
  readonly sessionId: string;
  diagnostics(): LocalDiagnostics;
  /** Verdicts and skill scripts, oldest first, by default of this agent's session. */
  queryAudit(query?: AuditQuery): Promise<AuditRecord[]>;
  /** The same records as lines of NDJSON, each with its newline. */
  exportAudit(query?: AuditQuery): AsyncGenerator<string, void, undefined>;
  /** Aborts runs, then closes the trail, the store and the sandbox. Throws an `AggregateError` of whatever failed. */
  close(): Promise<void>;
}

const optionsSchema = settingsSchema
  .pick({ maxTurns: true, maxConcurrent: true, permissionFiles: true, resources: true })
  .extend({
    ...jobShape,
    model: z.instanceof(LocalModel, { error: "Expected what localOpenAI or markLocalProvider gives" }),
    modelName: z.string().min(1),
    session: z.string().default(() => newId("local")),
    system: z.string().optional(),
    tools: z.array(z.custom<Tool | ModuleRef>()).default([]),
    codec: z.custom<LocalAgentOptions["codec"]>().optional(),
    maxTokens: z.int().positive().optional(),
    auditKey: z.string().min(1).optional(),
    eventRedactor: z
      .custom<TrailOptions["eventRedactor"]>((value) => typeof value === "function", "Expected a function")
      .optional(),
    eventSink: z
      .custom<TrailOptions["eventSink"]>(
        (sink) => sink === false || typeof sink === "function" || typeof Object(sink).write === "function",
        "Expected a function, an object with `write`, or false",
      )
      .optional(),
  });

const querySchema = z.strictObject({
  sessionId: z.string().optional(),
  sinceSeq: z.int().optional(),
  tool: z.string().optional(),
  decision: z.enum(["allow", "deny"]).optional(),
});

export async function createLocalAgent(options: LocalAgentOptions): Promise<LocalAgent> {
  const {
    model,
    modelName,
    system,
    tools,
    codec,
    maxTokens,
    maxTurns,
    maxConcurrent,
    permissionFiles,
    resources,
    ...jobOptions
  } = validated(optionsSchema, options, "options for createLocalAgent");
  const sessionsDir = join(projectFolder(await existingFolder(jobOptions.workdir)), "sessions");
  const ownCodec = typeof codec === "object" ? codec : undefined;
  const given = { model: modelName, codec: ownCodec ? undefined : codec, maxTokens, maxTurns, maxConcurrent };
  const settings = validated(
    settingsSchema,
    { ...model.settings, ...given, permissionFiles, resources, sessionsDir, strict: true },
    "options for createLocalAgent",
  );
  if (maxTokens && settings.contextWindow) assertRoomForInput(settings.contextWindow, maxTokens);

  const supervisor = await startSupervisor(settings, { ...model.extensions, codec: ownCodec });
  const closers: (() => unknown)[] = [() => supervisor.close()];
  try {
    const job = await openJob(supervisor, jobOptions);
    const isolation = new Isolation(job);
    closers.unshift(job.close, () => isolation.close());
    const equipment = await job.skills.equip({ system, tools: [...BUILT_IN_TOOLS, ...tools] });
    const actor = job.spawn({ ...equipment, id: "main", exactMaxTokens: maxTokens !== undefined });
    // Loads the tools, so that one which is undeclared is refused now.
    await actor.wake();
    const describe = (): Diagnostics => {
      const found = diagnosticsOf(supervisor, job);
      return { ...found, provider: { ...found.provider, runtime: model.runtime } };
    };
    return new LocalAgentHandle(actor, jobOptions.session, {
      skills: job.skills,
      trail: await job.guard.trail(),
      describe,
      isolation,
      closers,
    });
  } catch (error) {
    await closeAll(closers).catch(ignore);
    throw error;
  }
}

interface Parts {
  skills: Skills;
  isolation: Isolation;
  trail: Trail;
  describe(): Diagnostics;
  closers: readonly (() => unknown)[];
}

class LocalAgentHandle extends AgentHandle implements LocalAgent {
  readonly #parts: Parts;
  #closing: Promise<void> | undefined;

  constructor(
    actor: Actor,
    readonly sessionId: string,
    parts: Parts,
  ) {
    super(actor, parts.skills, parts.isolation);
    this.#parts = parts;
  }

  diagnostics(): LocalDiagnostics {
    const { folder, chain, sink, integrity } = this.#parts.trail;
    return {
      ...this.#parts.describe(),
      persistence: { file: join(folder, STATE_FILE), integrity: { ...integrity } },
      trace: { enabled: Boolean(chain ?? sink), file: chain?.file, integrity: chain?.integrity ?? "custom" },
    };
  }

  async queryAudit(query?: AuditQuery): Promise<AuditRecord[]> {
    const records: AuditRecord[] = [];
    for await (const record of this.#records(query)) records.push(record);
    return records;
  }

  async *exportAudit(query?: AuditQuery): AsyncGenerator<string, void, undefined> {
    for await (const record of this.#records(query)) yield `${JSON.stringify(record)}\n`;
  }

  close(): Promise<void> {
    this.#closing ??= closeAll(this.#parts.closers);
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async *#records(query: AuditQuery = {}): AsyncGenerator<AuditRecord, void, undefined> {
    const { sessionId = this.sessionId, ...filters } = validated(querySchema, query, "audit query");
    const { trail } = this.#parts;
    // What was stored before the trail failed can still be read.
    await trail.flush().catch(ignore);
    yield* auditRecords(await trail.store(), { ...filters, sessionId });
  }
}
