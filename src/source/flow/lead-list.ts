import type { Flaw } from "../../contracts/flaws.js";
import type { TraceStep } from "../types.js";

/** A lead before its route is known. */
export interface FoundLead {
  flaw: Flaw;
  file: string;
  line: number;
  label: string;
  steps: TraceStep[];
  stored?: boolean;
  /** Of a secret: its text. */
  secret?: string;
  /** It says again what a lead just above it says. */
  repeat?: boolean;
  /** The index of the function, in the file that was being followed, where input and sink met. */
  function: number;
}

function isBetter(lead: FoundLead, other: FoundLead): boolean {
  if (Boolean(lead.stored) !== Boolean(other.stored)) return !lead.stored;
  return lead.steps.length < other.steps.length;
}

/** One lead for each flaw and place: one from a request before one from stored data, then the shortest. */
export class LeadList {
  readonly #leads = new Map<string, FoundLead>();

  add(lead: FoundLead): void {
    const key = `${lead.flaw} ${lead.line} ${lead.file}`;
    const known = this.#leads.get(key);
    if (!known || isBetter(lead, known)) this.#leads.set(key, lead);
  }

  all(): FoundLead[] {
    return [...this.#leads.values()];
  }
}
