import { digest } from "../../contracts/hash.js";
import { headAndTail } from "../../engine/result-size.js";
import type { Executor } from "../../swarm/inputs.js";
import type { Finding, RunReport } from "../result.js";
import { loginsIn } from "./logins.js";

export const MAX_NOTES_BYTES = 8192;

/** What `--audit` hands to the work that follows it. */
export interface Preparation {
  notes: string;
  findings: Finding[];
}

/** From the report of an analysis of `dir`. */
export function preparationFrom(report: RunReport, dir: string): Preparation {
  const { outputs, findings } = report;
  const list = (title: string, rows: string[]): string => (rows.length > 0 ? [title, ...rows].join("\n- ") : "");
  const logins = loginsIn(report, dir).map(({ name, type, file, line }) => `${name} (${type}, ${file}:${line})`);
  const leads = findings.map(({ severity, title, cwe, file, line }) => {
    return `${severity}: ${title} (${[`${file}:${line}`, cwe].filter(Boolean).join(", ")})`;
  });
  const parts = [String(outputs.explore), list("Authentication:", logins), list("Reported, but not verified:", leads)];
  const text = headAndTail(parts.filter(Boolean).join("\n\n"), MAX_NOTES_BYTES);
  return { notes: `An analysis ran first. Check what you rely on.\n<analysis>\n${text}\n</analysis>`, findings };
}

/**
 * Opens each of a plan's fresh conversations with the notes; forks inherit them. Their text is left out of the tasks' keys,
 * so that one edit does not undo all reuse. A key does say whether there are notes, unless they only `advise`.
 */
export function withNotes(
  executor: Executor,
  notes: string | undefined,
  { advise = false }: { advise?: boolean } = {},
): Executor {
  if (notes === undefined) return executor;
  return {
    width: executor.width,
    observe: (...call) => executor.observe(...call),
    execute(task) {
      const first = task.opening === undefined ? "prompt" : "opening";
      return executor.execute(task.from ? task : { ...task, [first]: `${notes}\n\n${task[first]}` });
    },
    async profile(setup) {
      const { identity, frameBytes, ...profile } = await executor.profile(setup);
      return {
        ...profile,
        identity: advise ? identity : digest(`prepared ${identity}`),
        frameBytes: frameBytes + Buffer.byteLength(notes),
      };
    },
  };
}
