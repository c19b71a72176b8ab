import { oneLine } from "../../contracts/text.js";
import type { Corpus, Item } from "../../swarm/inputs.js";
import { withList } from "../added-list.js";
import { MASK } from "../masking.js";
import type { FolderSnapshot } from "../snapshot.js";
import { findQuotation } from "../source-text.js";
import type { FixTarget } from "./target.js";

const LABEL_WIDTH = 120;

/** Adds `repo.findings`: a task for each finding whose code is still there, at the lines where it is now. */
export function withFixTargets(
  corpus: Corpus,
  targets: readonly FixTarget[],
  snapshot: FolderSnapshot,
  notice: (message: string) => void,
): Corpus {
  const items = targets.flatMap((given): Item[] => {
    const target = placed(given, corpus.digests.has(given.file) ? snapshot.textOf(given.file) : undefined);
    if (!target) {
      notice(oneLine(`${given.id} is left out: its code is no longer in ${given.file}, or that file may not be read.`));
      return [];
    }
    const label = oneLine(`${target.id} ${target.title}`, LABEL_WIDTH);
    const basis = corpus.digests.get(target.file);
    const load = (): object => ({ ...target, path: target.file });
    return [{ place: target.id, label, brief: target, files: [target.file], basis, load }];
  });
  return withList(corpus, "findings", items);
}

function placed(target: FixTarget, text: string | undefined): FixTarget | undefined {
  if (text === undefined) return undefined;
  // A quotation in which a secret is masked cannot be looked for.
  if (target.evidence.includes(MASK)) return target;
  const found = findQuotation(text, target.evidence, target.line);
  return found && { ...target, line: found.line, endLine: found.endLine };
}
