import type { Observable } from "rxjs";
import type { RunResult, TroupeEvent } from "../../bus/events.js";
import type { Settings } from "../../config/settings.js";
import { once } from "../../contracts/async.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import type { Message } from "../../contracts/message.js";
import type { ModelInfo } from "../../contracts/provider.js";
import type { Conversation } from "../../conversation/conversation.js";
import type { Step } from "../../conversation/step.js";
import { expectedTokens } from "../../conversation/token-counts.js";
import { skillNamed } from "../../skills/discover.js";
import type { Totals } from "../../supervisor/account.js";
import type { Agent } from "../../supervisor/agent.js";
import type { Scope } from "../../supervisor/scope.js";
import { type JobOptions, openJob } from "../job.js";
import type { RouteOptions, Skills } from "../skills/skills.js";
import { startSupervisor } from "../start.js";
import { spawnChatAgent } from "./agent.js";
import { type ChatEvent, ChatEvents } from "./events.js";

const MAX_BRANCHES = 8;

type Routing = Pick<RouteOptions, "skill" | "route">;

export type ChatOptions = Pick<JobOptions, "workdir" | "session" | "budget" | "onAsk"> & Routing;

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

  private constructor(
    private readonly agent: Agent,
    private readonly conversation: Conversation,
    private readonly routing: Routing,
    readonly model: ModelInfo,
    readonly skills: Skills,
    /** What the user should know of the start: a broken skill, or a server that did not answer. */
    readonly warnings: readonly string[],
    readonly close: () => Promise<void>,
    all$: Observable<TroupeEvent>,
  ) {
    this.#events = new ChatEvents(all$, agent.id);
  }

  static async open(settings: Settings, { skill, route, ...options }: ChatOptions): Promise<Chat> {
    const supervisor = await startSupervisor(settings);
    const { events$ } = supervisor.bus;
    const notices: string[] = [];
    const starting = events$.subscribe((event) => event.type === "notice" && notices.push(event.message));
    let close = (): Promise<void> => supervisor.close();
    try {
      const job = await openJob(supervisor, { ...options, skills: "project" });
      close = once(() => job.close().finally(() => supervisor.close()));
      if (skill !== undefined) skillNamed(job.skills.list, skill);
      const agent = await spawnChatAgent(job);
      const { setup, conversation } = await agent.wake();
      const warnings = [...job.skills.warnings, ...notices];
      return new Chat(agent, conversation, { skill, route }, setup.model, job.skills, warnings, close, events$);
    } catch (error) {
      await close();
      throw error;
    } finally {
      starting.unsubscribe();
    }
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
  async send(prompt: string, signal?: AbortSignal): Promise<RunResult> {
    if (!/\S/.test(prompt)) throw new TroupeError("config", "The prompt is empty.");
    const options: RouteOptions<undefined> = {
      ...this.routing,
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

  /** Takes back the last prompt, clearing, compaction or kept branch, and names it. Files stay as they are. */
  async undo(): Promise<string | undefined> {
    const last = this.#earlier.pop() ?? lastPrompt(this.conversation.head);
    if (last) await this.agent.moveTo(last.step);
    return last?.what;
  }

  /** Starts again with the same model, system prompt and tools, which the service has cached. */
  clear(): Promise<void> {
    const start = this.conversation.head.findLast((step) => step.length === 0) as Step;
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

/** For a conversation that was read from a session, of which only the messages are known. */
function lastPrompt(head: Step): { step: Step; what: string } | undefined {
  const asked = head.findLast((step) => step.message?.role === "user");
  return asked?.parent && asked.message?.role === "user"
    ? { step: asked.parent, what: asked.message.content }
    : undefined;
}

/** Branches with the same words would mostly give the same answer. */
function branchPrompt(prompt: string, number: number, count: number): string {
  const approach =
    number === 1 ? "the approach that you think best" : `the approach that you would rank number ${number}`;
  return `${prompt}\n\n(For this message only, you are branch ${number} of ${count}, and can read but change nothing. \
Where there are several sound approaches, take ${approach}.)`;
}
