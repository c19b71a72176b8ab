import { withoutCiCommands } from "../../contracts/ci-commands.js";

/** What a terminal obeys or what reorders a line. Tabs and newlines are not among them. */
const HIDDEN = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Spells out hidden characters, as in `\u001b`. A report does not drop them, since they may be the finding. */
export function visible(text: string): string {
  return text.replace(/\r(?=\n|$)/g, "").replace(HIDDEN, escaped);
}

export function visibleLine(text: string): string {
  return visible(text)
    .replace(/[\t\n]+/g, " ")
    .trim();
}

/** JSON that is safe to print, and parses to the same value. */
export function jsonText(value: unknown): string {
  return printableJson(JSON.stringify(value, null, 2));
}

/** The same on one line. */
export function jsonLine(value: unknown): string {
  return printableJson(JSON.stringify(value));
}

function printableJson(json: string): string {
  return `${withoutCiCommands(json.replace(HIDDEN, escaped), escaped)}\n`;
}
