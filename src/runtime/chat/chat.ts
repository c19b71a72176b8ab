import type { Observable } from "rxjs";
import type { RunResult, TroupeEvent } from "../../bus/events.js";
import type { Settings } from "../../config/settings.js";
import { once } from "../../contracts/async.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { type Message, type MessageBody, withoutThinking } from "../../contracts/message.js";
import type { ModelInfo } from "../../contracts/provider.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Step } from "../../conversation/step.js";
import { expectedTokens } from "../../conversation/token-counts.js";
import { skillNamed } from "../../skills/discover.js";
import type { Totals } from "../../supervisor/account.js";
import type { Agent } from "../../supervisor/agent.js";
import { assertEnforceable } from "../../supervisor/funding.js";
import type { Scope } from "../../supervisor/scope.js";
import { type Job, type JobOptions, openJob } from "../job.js";
import type { Equipment, RouteOptions, Skills } from "../skills/skills.js";
import { startSupervisor } from "../start.js";
import { equipChat, spawnChatAgent } from "./agent.js";
import { type ChatEvent, ChatEvents } from "./events.js";
import { findInstructions, type Instructions } from "./instructions.js";
import { readMentions, runCommand, typedTextOf } from "./user-calls.js";

const MAX_BRANCHES = 8;
const MAX_OUTPUTS = 8;

type Routing = Pick<RouteOptions, "skill" | "route">;

export type ChatOptions = Pick<JobOptions, "workdir" | "session" | "budget" | "parentAccount" | "onAsk"> & Routing;

/** What lasts as long as the chat does. */
interface OpenedChat {
  job: Job;
  options: ChatOptions;
  equipment: Equipment;
  instructions: readonly Instructions[];
}

/** What a change of model replaces. */
interface Speaker {
  agent: Agent;
  conversation: Conversation;
  model: ModelInfo;
}

/** One of the tries of `fork`. */
export type Branch = { label: string } & (
  | { ok: true; text: string; keep(): Promise<void> }
  | { ok: false; error: TroupeError }
);

/** One conversation with a person or a script. Its caller does one thing with it at a time. */
export class Chat {
  /** Where the conversation stood before each thing that `undo` can take back. */
  readonly #earlier: { step: Step; what: string }[] = [];

  readonly #events: ChatEvents;

  #speaker: Speaker;
  /** What the user's commands printed, which goes with the next prompt. */
  #outputs: MessageBody[] = [];

  private constructor(
    private readonly opened: OpenedChat,
    speaker: Speaker,
    /** What the user should know of the start: a broken skill, or a server that did not answer. */
    readonly warnings: readonly string[],
    readonly close: () => Promise<void>,
    all$: Observable<TroupeEvent>,
  ) {
    this.#speaker = speaker;
    this.#events = new ChatEvents(all$, speaker.agent.id);
  }

  static async open(settings: Settings, options: ChatOptions): Promise<Chat> {
    const { skill, route: _, ...jobOptions } = options;
    const supervisor = await startSupervisor(settings);
    const { events$ } = supervisor.bus;
    const notices: string[] = [];
    const starting = events$.subscribe((event) => event.type === "notice" && notices.push(event.message));
    let close = (): Promise<void> => supervisor.close();
    try {
      const job = await openJob(supervisor, { ...jobOptions, skills: "project" });
      close = once(() => job.close().finally(() => supervisor.close()));
      if (skill !== undefined) skillNamed(job.skills.list, skill);
      const instructions = await findInstructions(job.scope);
      const equipment = await equipChat(job, instructions);
      const speaker = await speakerOf(await spawnChatAgent(job, equipment));
      const warnings = [...job.skills.warnings, ...notices];
      return new Chat({ job, options, equipment, instructions }, speaker, warnings, close, events$);
    } catch (error) {
      await close();
      throw error;
    } finally {
      starting.unsubscribe();
    }
  }

  private get agent(): Agent {
    return this.#speaker.agent;
  }

  private get conversation(): Conversation {
    return this.#speaker.conversation;
  }

  get model(): ModelInfo {
    return this.#speaker.model;
  }

  get skills(): Skills {
    return this.opened.job.skills;
  }

  /** The paths of the AGENTS.md files that the agent was given. */
  get instructionFiles(): string[] {
    return this.opened.instructions.map(({ path }) => path);
  }

  /** The events of the conversation's agent, of all its descendants and of the gate. */
  get events$(): Observable<ChatEvent> {
    return this.#events.events$;
  }

  get scope(): Scope {
    return this.agent.scope;
  }

  /** Children's spend included, and in a session that of its earlier runs. */
  get spent(): Totals {
    return this.scope.account.spent;
  }

  get contextTokens(): number {
    return expectedTokens(this.conversation.head);
  }

  get messages(): Message[] {
    return this.conversation.head.messages();
  }

  /** Routes the prompt to a skill where one fits. A run that fails or is cancelled leaves what it had finished. */
  async send(prompt: string, signal?: AbortSignal, attachments: readonly MessageBody[] = []): Promise<RunResult> {
    if (!/\S/.test(prompt)) throw new TroupeError("config", "The prompt is empty.");
    const { skill, route } = this.opened.options;
    const options: RouteOptions<undefined> = {
      skill,
      route,
      attachments,
      signal,
      onEvent: (event) => this.#events.hear(event),
      onRoute: (message) => {
        this.scope.bus.emit({ type: "notice", message });
        this.#events.routed(true);
      },
    };
    return this.#undoable(prompt, () => this.skills.send(this.agent, prompt, options)).finally(() =>
      this.#events.routed(false),
    );
  }

  /** Sends what a person typed, with the files that it names after `@` and what their commands have printed. */
  async sendTyped(prompt: string, signal: AbortSignal): Promise<RunResult> {
    const files = await readMentions(this.agent, prompt, signal);
    const { head } = this.conversation;
    try {
      return await this.send(prompt, signal, [...this.#outputs, ...files]);
    } finally {
      if (this.conversation.head !== head) this.#outputs = [];
    }
  }

  /** Runs a command line of the user's. No model is called until the next prompt, which its output goes with. */
  async run(command: string, signal: AbortSignal): Promise<{ output: string; failed: boolean }> {
    const { attachment, ...result } = await runCommand(this.agent, command, signal);
    this.#outputs = [...this.#outputs, attachment].slice(-MAX_OUTPUTS);
    return result;
  }

  /** Goes on with another model of the same service. One that cannot be used leaves all as it was. */
  async useModel(model: string): Promise<void> {
    const { job, equipment } = this.opened;
    const history = this.conversation.whole().messages().map(withoutThinking);
    const changed = { ...equipment, model, history };
    const { setup } = await job.spawn(changed).wake();
    if (job.scope.account.capped) assertEnforceable(job.scope.account, setup.model);
    const { seenVersions } = this.agent;
    await this.agent.stop();
    this.#speaker = await speakerOf(await spawnChatAgent(job, { ...changed, seenVersions }));
    // Those steps are in the other model's frame.
    this.#earlier.length = 0;
  }

  /** Takes back the last prompt, clearing, compaction or kept branch, and names it. Files stay as they are. */
  async undo(): Promise<string | undefined> {
    const last = this.#earlier.pop() ?? lastPrompt(this.conversation.head);
    if (last) await this.agent.moveTo(last.step);
    return last?.what;
  }

  /** Starts again with the same model, system prompt and tools, which the service has cached. */
  clear(): Promise<void> {
    const start = this.conversation.head.findLast((step) => step.length === 0) as Step;
    this.#outputs = [];
    return this.#undoable("/clear", () => this.agent.moveTo(start));
  }

  /** Replaces the conversation with a summary. Says whether there was anything to summarise. */
  async compact(signal?: AbortSignal): Promise<boolean> {
    if (this.conversation.head.length < 2) return false;
    await this.#undoable("/compact", () => this.agent.compact({ signal }));
    return true;
  }

  /** Tries a prompt in read-only branches, side by side. The conversation is unchanged until one is kept. */
  async fork(count: number, prompt: string, signal?: AbortSignal): Promise<Branch[]> {
    if (!Number.isInteger(count) || count < 2 || count > MAX_BRANCHES)
      throw new TroupeError("config", `A fork has 2 to ${MAX_BRANCHES} branches.`);
    const task = this.skills.expand(prompt);
    const step = this.conversation.whole();
    const attempt = async (number: number): Promise<Branch> => {
      const label = `branch ${number}`;
      const branch = this.agent.child({ label, readOnly: true }, step);
      try {
        const { text } = await branch.send(branchPrompt(task, number, count), { signal });
        const end = (await branch.wake()).conversation.whole();
        return { label, ok: true, text, keep: () => this.#undoable(prompt, () => this.agent.moveTo(end)) };
      } catch (error) {
        return { label, ok: false, error: asTroupeError(error) };
      }
    };
    return Promise.all(Array.from({ length: count }, (_, index) => attempt(index + 1)));
  }

  async #undoable<T>(what: string, change: () => Promise<T>): Promise<T> {
    const step = this.conversation.whole();
    const { head } = this.conversation;
    try {
      return await change();
    } finally {
      if (this.conversation.head !== head) this.#earlier.push({ step, what });
    }
  }
}

async function speakerOf(agent: Agent): Promise<Speaker> {
  const { setup, conversation } = await agent.wake();
  return { agent, conversation, model: setup.model };
}

/** For a conversation that was read from a session, of which only the messages are known. */
function lastPrompt(head: Step): { step: Step; what: string } | undefined {
  const asked = head.findLast((step) => step.message?.role === "user");
  return asked?.parent && asked.message?.role === "user"
    ? { step: asked.parent, what: typedTextOf(asked.message) }
    : undefined;
}

/** Branches with the same words would mostly give the same answer. */
function branchPrompt(prompt: string, number: number, count: number): string {
  const approach =
    number === 1 ? "the approach that you think best" : `the approach that you would rank number ${number}`;
  return `${prompt}\n\n(For this message only, you are branch ${number} of ${count}, and can read but change nothing. \
Where there are several sound approaches, take ${approach}.)`;
}
