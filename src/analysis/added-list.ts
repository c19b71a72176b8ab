import type { Corpus, Item } from "../swarm/inputs.js";

/** The same corpus with one more list, which a plan names as `repo.NAME`. */
export function withList(corpus: Corpus, listName: string, items: Item[]): Corpus {
  return {
    digests: corpus.digests,
    items: (name) => (name === listName ? items : corpus.items(name)),
    value: (name, item) => (name === listName ? items.map(({ brief }) => brief) : corpus.value(name, item)),
  };
}
