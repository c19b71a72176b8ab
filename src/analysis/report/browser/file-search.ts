import { counted } from "../../../contracts/format.js";
import { matcherOf, partOf, searchableText, setText } from "./search.js";

const SHOWN_MATCHES = 50;

interface ListedFile {
  path: string;
  /** Its state, and the reason for it. */
  state: string;
  text: string;
}

/** Searches the names in a `filesView`. Make a new one whenever that is drawn again. */
export class FileSearch {
  readonly #files: ListedFile[];

  constructor(private readonly root: Element) {
    this.#files = [...root.querySelectorAll(".file-groups details")].flatMap((group) => {
      const state = partOf(group, "summary span").textContent ?? "";
      const names = [...group.querySelectorAll("li")];
      return names.map((name) => ({ path: name.textContent ?? "", state, text: searchableText(name) }));
    });
    const search = partOf<HTMLInputElement>(root, "[type=search]");
    search.hidden = false;
    search.addEventListener("input", () => this.#show(search.value.trim()));
  }

  #show(query: string): void {
    const matches = matcherOf(query);
    const found = query ? this.#files.filter(({ text }) => matches(text)) : [];
    const list = partOf(this.root, ".file-matches");
    list.replaceChildren(...found.slice(0, SHOWN_MATCHES).map(rowOf));
    list.hidden = found.length === 0;
    const cut = found.length > SHOWN_MATCHES ? ` These are the first ${SHOWN_MATCHES}.` : "";
    setText(partOf(this.root, "[role=status]"), query && `Found ${counted(found.length, "file")}.${cut}`);
  }
}

function rowOf({ path, state }: ListedFile): HTMLElement {
  const withText = (tag: string, textContent: string): HTMLElement =>
    Object.assign(document.createElement(tag), { textContent });
  const row = document.createElement("li");
  row.append(withText("code", path), " ", withText("small", state));
  return row;
}
