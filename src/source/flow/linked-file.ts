import type { FlowFlaw } from "../../contracts/flaws.js";
import type { Fact, Taint } from "./facts.js";
import type { SinkRule } from "./table.js";

/** What other code can learn of a file. */
export interface LinkedFile {
  /** A top-level name. */
  named(name: string): Fact | undefined;
  inherits(): Fact[];
  classAt(index: number): LinkedClass | undefined;
  effectsOf(index: number): Effects | undefined;
}

export interface LinkedClass {
  name: string;
  bases(): Fact[];
  member(name: string): Fact | undefined;
}

/** What a call of a function does, in terms of its parameters. */
export interface Effects {
  parameters: { name: string; rest?: "list" | "record" }[];
  result: Fact;
  /** What it assigns to its receiver. */
  fields?: Fact["fields"];
  /** The sinks that its parameters reach. */
  reaches: Reach[];
  /** The marks that the checks which it makes would give a value. */
  checks: number;
  abstract?: boolean;
}

export interface Reach {
  taint: Taint;
  sink: Sink;
}

export interface Sink {
  flaw: FlowFlaw;
  needs?: SinkRule["needs"];
  /** The call or the output, for people. */
  label: string;
  /** Where it is reported. */
  file: string;
  line: number;
}
