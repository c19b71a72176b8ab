// The saved report's script.
import { FileSearch } from "./file-search.js";
import { FindingFilter } from "./finding-filter.js";

const index = document.querySelector(".finding-index");
if (index) {
  const filter = new FindingFilter(index);
  const goToAddress = (): boolean => filter.reveal(location.hash.slice(1));
  addEventListener("hashchange", goToAddress);
  goToAddress();
}

const files = document.querySelector(".file-groups")?.parentElement;
if (files) new FileSearch(files);
