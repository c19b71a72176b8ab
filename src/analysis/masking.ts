import { addTo, isMapping } from "../contracts/data.js";
import { escapeRegex } from "../contracts/text.js";
import type { Secret } from "../source/index.js";
import type { Finding, RunReport } from "./result.js";

export const MASK = "********";
/** A shorter secret may well be a word, such as `admin`, so it is masked only between quotes or on its own line. */
const DISTINCTIVE_LENGTH = 12;
/** A short secret with both letters and digits, such as `hunter2`, is no word, and so is masked everywhere. */
const NO_WORD = /^(?=.*[A-Za-z])(?=.*\d).{6,}$/;
/** The static pass may have kept only the start of a secret this long, so what follows it is masked too. */
const LONG_LENGTH = 100;
/** In a route's guards, shorter text is not masked: the argument of `requireRole("admin")` is a role. */
const MIN_LENGTH_IN_ROUTES = 8;

const SECRET_CWES = ["CWE-259", "CWE-321", "CWE-798"];
const GIVEN_LITERAL = /[=:]\s*b?["'`]([^\s"'`]{8,})["'`]/g;

/** Takes secrets out of whatever a report says or quotes: those that the static pass found, and those that findings are about. */
export class SecretMask {
  readonly #pattern?: RegExp;
  readonly #byPlace = new Map<string, string[]>();

  constructor(private readonly secrets: readonly Secret[]) {
    for (const { file, line, text } of secrets) addTo(this.#byPlace, `${line} ${file}`, text);
    const texts = [...new Set(secrets.map(({ text }) => text))].sort((a, b) => b.length - a.length);
    if (texts.length) this.#pattern = new RegExp(texts.map(patternFor).join("|"), "g");
  }

  with(more: readonly Secret[]): SecretMask {
    return more.length ? new SecretMask([...this.secrets, ...more]) : this;
  }

  text(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, MASK) : text;
  }

  /** Its fingerprint, made from the true text, stays as it is. */
  finding<T extends Finding>(finding: T): T {
    return this.with(secretsNamedBy(finding)).data(finding);
  }

  report(report: RunReport): RunReport {
    const { files, routes, ...rest } = report;
    const mask = this.with([...report.findings, ...(report.dismissed ?? [])].flatMap(secretsNamedBy));
    const inRoutes = new SecretMask(mask.secrets.filter(({ text }) => text.length >= MIN_LENGTH_IN_ROUTES));
    const masked = routes.map((route) => ({
      ...route,
      ...inRoutes.data({ guards: route.guards, handler: route.handler }),
    }));
    const { session, project, plan, model } = report;
    return { ...report, ...mask.data(rest), session, project, plan, model, routes: masked };
  }

  /** Masks every string in plain data, except paths, ids and fingerprints, which must stay usable. */
  data<T>(value: T): T {
    if (!this.#pattern) return value;
    if (typeof value === "string") return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item) => this.data(item)) as T;
    if (!isMapping(value)) return value;
    const fields = Object.entries(value).map(([key, inner]) => [
      key,
      isIdentity(key, inner) ? inner : this.data(inner),
    ]);
    return { ...Object.fromEntries(fields), ...(quotesCode(value) && this.#quotations(value)) };
  }

  #quotations({ file, line, code, evidence }: Quoting): Pick<Quoting, "code" | "evidence"> {
    const lines = (all: string[], first: number): string[] => all.map((text, at) => this.line(text, file, first + at));
    return {
      evidence: lines(evidence.split("\n"), line).join("\n"),
      code: { ...code, lines: lines(code.lines, code.startLine) },
    };
  }

  /**
   * Masks one line of a file. Where a secret is defined, it may be unquoted, escaped or cut short, and so not match as
   * a whole. The line is then masked from the secret's first characters to its end.
   */
  line(text: string, file: string, line: number): string {
    let masked = this.text(text);
    for (const secret of this.#byPlace.get(`${line} ${file}`) ?? []) {
      if (masked.includes(MASK) && (text.includes(secret) || masked === text)) continue;
      const start = masked.lastIndexOf(secret.split(/[\\'"`/]/)[0]?.slice(0, DISTINCTIVE_LENGTH) || secret);
      if (start >= 0) masked = masked.slice(0, start) + MASK;
    }
    return masked;
  }
}

type Quoting = Pick<Finding, "file" | "line" | "code" | "evidence">;

function quotesCode(value: Record<string, unknown>): value is Record<string, unknown> & Quoting {
  const { code, evidence } = value;
  return typeof evidence === "string" && isMapping(code) && Array.isArray(code.lines);
}

function isIdentity(key: string, value: unknown): boolean {
  return typeof value === "string" && ["file", "path", "id", "fingerprint"].includes(key);
}

function patternFor(secret: string): string {
  const literal = escapeRegex(secret);
  if (secret.length >= LONG_LENGTH) return `${literal}[^\\s"'\`]*`;
  if (secret.length >= DISTINCTIVE_LENGTH) return literal;
  return NO_WORD.test(secret) ? `(?<!\\w)${literal}(?!\\w)` : `(?<=["'\`])${literal}(?=\\\\?["'\`])`;
}

/** A model may report a secret that no rule knows. */
function secretsNamedBy({ cwe, source, file, line, evidence }: Finding): Secret[] {
  if (source === "static" || !SECRET_CWES.includes(cwe ?? "")) return [];
  const literals = [...evidence.matchAll(GIVEN_LITERAL)].map(([, text = ""]) => text);
  return literals.filter((text) => !text.includes(MASK)).map((text) => ({ file, line, text }));
}
