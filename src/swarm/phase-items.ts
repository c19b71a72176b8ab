import type { Corpus, Item, ItemStream } from "./inputs.js";
import type { Phase } from "./plan.js";

/** The items that a phase has from the start, which is none if they come from another phase's answers. */
export function givenItemsOf(phase: Phase, corpus: Corpus): readonly Item[] | ItemStream {
  const { each, id } = phase;
  switch (each?.root) {
    case undefined:
      return [{ place: "", label: id, brief: null, load: () => undefined }];
    case "repo":
      return repoItemsOf(phase, each.name, corpus);
    case "inputs":
      return corpus.inputs?.get(each.name) ?? [];
    case "phase":
      return [];
  }
}

/** The items of a phase whose `each` names this list of the repository. */
export function repoItemsOf(phase: Phase, list: string, corpus: Corpus): readonly Item[] {
  const all = corpus.items(list);
  const items = list === "files" && phase.written.edits && !showsText(phase) ? wholeFiles(all) : all;
  const { take } = phase.written;
  if (take === undefined) return items;
  return take === "first" ? items.slice(0, 1) : items.slice(1);
}

function showsText({ prompt }: Phase): boolean {
  return prompt.some((part) => typeof part !== "string" && part.root === "item" && part.path[0] !== "path");
}

/** A large file comes in pieces, so that each fits a prompt. A task that is told only the path edits all of it. */
function wholeFiles(pieces: readonly Item[]): Item[] {
  const files = new Map<string, Item>();
  for (const piece of pieces) {
    const path = piece.files?.[0] ?? piece.place;
    if (!files.has(path)) files.set(path, { ...piece, label: path, brief: { path } });
  }
  return [...files.values()];
}
