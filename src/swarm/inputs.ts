// What a swarm is handed. It knows nothing else of source code, findings, agents or threads.
import type { z } from "zod";
import type { JsonSchema, Message } from "../contracts/message.js";
import type { ModelInfo } from "../contracts/provider.js";
import type { Usage } from "../contracts/usage.js";
import type { CheckCommand, CheckedPatch } from "../edits/types.js";
import type { Account } from "../supervisor/account.js";

/** What one task of a fan-out is about. */
export interface Item {
  /** Unique in its list, and the same from run to run. */
  place: string;
  label: string;
  /** What results show of it. */
  brief: unknown;
  /** The files that its task answers for. */
  files?: readonly string[];
  /** Whether it answers for this line. Needed only where it may be a piece of a file. */
  holds?(place: { file: string; line: number }): boolean;
  /** A digest of source that its answer depends on and its value leaves out. If that changes, the answer is not reused. */
  basis?: string;
  /** Other tasks of its phase have the same `opening`, so that is worth caching. */
  sharesOpening?: boolean;
  /** It did not come from an answer, so an estimate can count it. */
  foreseen?: boolean;
  /** Its task sees the files with this patch. */
  patch?: CheckedPatch;
  /** The value of `{{ item }}`. It is read when the task begins, and not kept. */
  load(): unknown;
}

/** `rank` is from 0, which goes first. */
export type RankedItem = Item & { rank: number };

/** A list that may be too long to hold. Each reading starts at its first item. */
export interface ItemStream {
  count: number;
  read(): AsyncIterable<Item>;
}

/** What `repo.NAME` and `inputs.NAME` mean. */
export interface Corpus {
  /** By name. */
  inputs?: ReadonlyMap<string, ItemStream>;
  /** A digest of each file, by path. */
  digests: ReadonlyMap<string, string>;
  /** In the order in which they should be done. */
  items(name: string): readonly Item[];
  /** `item` is the task's, and is given only for a value that is `perItem`. */
  value(name: string, item?: unknown): unknown;
}

/** How the entries of an output's list become tasks. */
export interface ListTraits<Entry = unknown> {
  /** Entries with the same identity make one task. Nothing: the entry makes none. */
  identity(entry: Entry): string | undefined;
  /** Stands for the entry in its task's key, so that it does not matter which duplicate came first. */
  basis(entry: Entry): string;
  /** From 0, which goes first. */
  rank(entry: Entry): number;
  label(entry: Entry): string;
  brief(entry: Entry): unknown;
}

export interface Output {
  /** May check an answer against the files, and add to it. */
  schema: z.ZodType;
  /** For when repairs have run out: leaves out the entries that fail such a check, and lists them under `dropped`. */
  lastResort?: z.ZodType;
  /** What `schema` gives, for checking references to it. */
  shape: JsonSchema;
  /** By the path of the list. */
  lists?: Readonly<Record<string, ListTraits>>;
  /** Lists that are worked out from a task's item and its answer, which is undefined if there is none. By name. */
  derived?: Readonly<Record<string, (answer: unknown, source: Item) => RankedItem[]>>;
  /** Another output for the task of this item, if it needs one. */
  forItem?(item: Item): Output | undefined;
}

/** The names that a plan may use. */
export interface Vocabulary {
  /** A stored briefing is still reused when a `background` value has changed. `item` is the shape of a list's entries. */
  repo: Readonly<Record<string, { background?: boolean; perItem?: boolean; item?: JsonSchema }>>;
  /** The shape of each input's rows. */
  inputs?: Readonly<Record<string, JsonSchema>>;
  outputs: Readonly<Record<string, Output>>;
  tools: readonly string[];
  /** Those of a plan that names none. */
  defaultTools?: readonly string[];
  vars: Readonly<Record<string, string>>;
}

/** What a plan chooses of a task's agent. */
export interface AgentChoice {
  /** Absent: the default service. */
  service?: string;
  model: string;
  tools: readonly string[];
  /** Its requests go in batches, which changes no answer. */
  batch?: boolean;
}

export interface MessageHistory {
  messages: readonly Message[];
  /** At least its size, where the service has reported one. */
  tokens?: number;
}

/** A tool call, with a digest of all that it gave. */
export interface Observation {
  name: string;
  /** JSON text. */
  args: string;
  digest: string;
  /** The files whose lines a search gave. */
  quoted?: readonly string[];
}

/** How a task that has a tree of its own is to use it. */
export interface TreeOrder {
  /** The tree starts as the run's snapshot with these patches, unless `state` names the id of another. */
  after: readonly CheckedPatch[];
  state?: string;
  /** False for a task that only looks at a patch. */
  edits: boolean;
  check?: CheckCommand;
  checkFailsFirst?: boolean;
}

export interface TaskRequest {
  /** A task that was interrupted goes on from its last paid turn when this comes again. */
  id: string;
  label: string;
  setup: AgentChoice;
  /** Tasks that are given the same object share its warm prefix. */
  from?: MessageHistory;
  /** `from` is another service's or model's, so only what was written in it can be used. */
  cold?: boolean;
  /** What comes before the prompt, where other tasks begin with the same. */
  opening?: string;
  prompt: string;
  output?: Output;
  /** Those of the setup's tools that may run. */
  only: readonly string[];
  maxTokens?: number;
  maxTurns?: number;
  /** Asked before each request, with its turn from 1: whether it is worth writing to the service's cache. */
  expectsAnotherTurn?(turn: number): boolean;
  account: Account;
  signal: AbortSignal;
  /** Others will fork it, so the answer carries its conversation. */
  briefs: boolean;
  tree?: TreeOrder;
}

export interface Answer {
  text: string;
  /** The validated answer, or the text again where there is no schema. */
  output: unknown;
  usage: Usage;
  observations: readonly Observation[];
  conversation?: MessageHistory;
  /** From a task that edits. */
  patch?: CheckedPatch;
}

export interface Profile {
  model: ModelInfo;
  /** A digest of everything outside the plan that shapes an answer: service, system prompt, tools and settings. */
  identity: string;
  /** The size of the system prompt and the tools. */
  frameBytes: number;
}

export interface Executor {
  /** How many tasks of one phase are worth having open. */
  width(setup: AgentChoice): number;
  profile(setup: AgentChoice): Promise<Profile>;
  /** Rejects with a `TroupeError`. */
  execute(request: TaskRequest): Promise<Answer>;
  /** The digest of what this call gives now. It calls no model. */
  observe(setup: AgentChoice, call: Omit<Observation, "digest">): Promise<string>;
}
