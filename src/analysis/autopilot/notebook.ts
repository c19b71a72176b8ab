import { gravity } from "../../contracts/severity.js";
import type { Store } from "../../store/store.js";
import type { Finding, FindingStatus } from "../result.js";

const FINDING_KIND = "autopilot-finding";
const CALL_KIND = "autopilot-report";

interface NotedFinding {
  finding: Finding;
  /** Its status is a separate verifier's, which the agent cannot overturn. */
  verified: boolean;
}

/** The findings that an autopilot session holds, whether or not its run ever ended. */
export async function notedFindings(store: Store): Promise<Finding[]> {
  return (await store.list<NotedFinding>(FINDING_KIND)).map(({ value }) => value.finding);
}

/** One run's findings, each once. Every change is in SQLite before it is acknowledged. Without a store it is empty. */
export class Notebook {
  readonly #entries = new Map<string, NotedFinding>();
  readonly #calls = new Map<string, number>();

  private constructor(
    private readonly store: Store | undefined,
    private readonly announce: (finding: Finding) => void,
  ) {}

  static async open(store: Store | undefined, announce: (finding: Finding) => void): Promise<Notebook> {
    const notebook = new Notebook(store, announce);
    for (const { key, value } of (await store?.list<NotedFinding>(FINDING_KIND)) ?? [])
      notebook.#entries.set(key, value);
    for (const { key, value } of (await store?.list<number>(CALL_KIND)) ?? []) notebook.#calls.set(key, value);
    return notebook;
  }

  get findings(): Finding[] {
    return [...this.#entries.values()].map(({ finding }) => finding);
  }

  /** Which of the run's reports this is, from 1. One that is made again after a crash keeps its number. */
  numberOf(call: string): number {
    const number = this.#calls.get(call) ?? this.#calls.size + 1;
    this.#calls.set(call, number);
    this.store?.put(CALL_KIND, call, number);
    return number;
  }

  /** Takes the agent's own report. Gives the finding as it now stands, and whether it was known. */
  async report(reported: Finding, status: FindingStatus | undefined): Promise<{ finding: Finding; known: boolean }> {
    const twin = this.#twinOf(reported);
    let finding = twin ? merged(twin.finding, reported) : reported;
    if (status && !twin?.verified) {
      const reason = twin ? ` ${reported.description}` : "";
      const verification = status === "unverified" ? undefined : `None. The agent that reported it says so.${reason}`;
      finding = { ...finding, status, verification };
    }
    await this.#keep([{ finding, verified: twin?.verified ?? false }]);
    return { finding, known: twin !== undefined };
  }

  /** Takes the findings of another run, whose verdicts stand. */
  adopt(findings: readonly Finding[]): Promise<void> {
    const entries = findings.map((found): NotedFinding => {
      const twin = this.#twinOf(found);
      if (twin && found.status === "unverified") return { ...twin, finding: merged(twin.finding, found) };
      const fingerprint = twin?.finding.fingerprint ?? found.fingerprint;
      return { finding: { ...found, fingerprint }, verified: found.status !== "unverified" };
    });
    return this.#keep(entries);
  }

  /** The same fingerprint, or the same title at the same place, since a model may add or change the CWE. */
  #twinOf({ fingerprint, file, line, title }: Finding): NotedFinding | undefined {
    const alike = ({ finding }: NotedFinding): boolean =>
      finding.file === file && finding.line === line && finding.title.toLowerCase() === title.toLowerCase();
    return this.#entries.get(fingerprint) ?? [...this.#entries.values()].find(alike);
  }

  async #keep(entries: readonly NotedFinding[]): Promise<void> {
    for (const entry of entries) {
      this.#entries.set(entry.finding.fingerprint, entry);
      this.store?.put(FINDING_KIND, entry.finding.fingerprint, entry);
    }
    await this.store?.durable();
    for (const { finding } of entries) this.announce(finding);
  }
}

/** The graver account stands, and the other fills its gaps. */
function merged(first: Finding, second: Finding): Finding {
  const [main, other] = gravity(second.severity) < gravity(first.severity) ? [second, first] : [first, second];
  const { fingerprint, status, verification } = first;
  const filled = { remediation: main.remediation || other.remediation, cwe: main.cwe ?? other.cwe };
  return { ...main, ...filled, fingerprint, status, verification };
}
