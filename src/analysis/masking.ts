import type { Secret } from "../source/index.js";
import type { Finding } from "./result.js";

export const MASK = "********";
/** A shorter secret may well be a word, such as `admin`, so it is masked only between quotes or on its own line. */
const DISTINCTIVE_LENGTH = 12;

/** Takes the secrets that the static pass found out of whatever a report says or quotes. */
export class SecretMask {
  readonly #pattern?: RegExp;
  readonly #byPlace = new Map<string, string[]>();

  constructor(secrets: readonly Secret[]) {
    for (const { file, line, text } of secrets) {
      const place = `${line} ${file}`;
      this.#byPlace.set(place, [...(this.#byPlace.get(place) ?? []), text]);
    }
    const texts = [...new Set(secrets.map(({ text }) => text))].sort((a, b) => b.length - a.length);
    const patterns = texts.map((text) => {
      const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      return text.length >= DISTINCTIVE_LENGTH ? literal : `(?<=["'\`])${literal}(?=\\\\?["'\`])`;
    });
    if (patterns.length) this.#pattern = new RegExp(patterns.join("|"), "g");
  }

  text(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, MASK) : text;
  }

  /** Every string in plain data. */
  data<T>(value: T): T {
    if (!this.#pattern || value === undefined) return value;
    return JSON.parse(JSON.stringify(value, (_, inner) => (typeof inner === "string" ? this.text(inner) : inner)));
  }

  /** Its fingerprint, made from the true text, stays as it is. */
  finding<T extends Finding>(finding: T): T {
    if (!this.#pattern) return finding;
    const { file, line, code, evidence, fingerprint } = finding;
    const lines = (all: string[], first: number): string[] => all.map((text, at) => this.#line(text, file, first + at));
    return {
      ...this.data(finding),
      file,
      fingerprint,
      evidence: lines(evidence.split("\n"), line).join("\n"),
      code: { ...code, lines: lines(code.lines, code.startLine) },
    };
  }

  /** On its own line a secret may be written with escapes, or be cut short with the line. Then all from it on goes. */
  #line(text: string, file: string, line: number): string {
    let masked = this.text(text);
    for (const secret of this.#byPlace.get(`${line} ${file}`) ?? []) {
      if (text.includes(secret) && masked !== text) continue;
      const start = masked.lastIndexOf(secret.split(/[\\'"`/]/)[0]?.slice(0, DISTINCTIVE_LENGTH) || secret);
      if (start >= 0) masked = masked.slice(0, start) + MASK;
    }
    return masked;
  }
}
