import { homedir } from "node:os";

/** A path as a shell reads it, with the home folder in place of a leading `~`, `$HOME` or `${HOME}`. */
export function withHome(word: string): string {
  return word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => homedir());
}
