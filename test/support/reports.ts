/** Markup, terminal escapes, a reordering mark and what would end a fence, a cell or a template. */
export const HOSTILE =
  '<img src=x onerror="document.title=1"></pre><script>document.title=1</script> \x1b[2J\x1b]0;owned\x07\x9b31m\u202e ``` | [a](http://127.0.0.1/) ![b](x) **c** {0}\n# d';

export function usage(inputTokens = 1000, costUsd: number | null = 0.05) {
  return {
    inputTokens,
    outputTokens: inputTokens / 10,
    cacheReadTokens: inputTokens * 3,
    cacheWriteTokens: 0,
    costUsd,
  };
}

export function route(method: string, path: string, rest = {}) {
  const defaults = { handler: "(inline)", file: "src/users.ts", line: 1, framework: "Express" };
  return { method, path, ...defaults, guards: [], accessChecks: [], access: "unknown", missingGuards: [], ...rest };
}

export function finding(rest = {}) {
  return {
    fingerprint: "f1",
    title: "SQL injection in the user search",
    severity: "high",
    description: "The name goes into the query unescaped.",
    remediation: "Bind it as a parameter.",
    cwe: "CWE-89",
    file: "src/users.ts",
    line: 12,
    endLine: 12,
    evidence: "db.query(sql + name)",
    confidence: "high",
    status: "confirmed",
    code: { startLine: 11, lines: ["function search(name) {", "  return db.query(sql + name);", "}"] },
    ...rest,
  };
}

export function report(rest = {}) {
  const tasks = { tasks: 1, done: 1, reused: 0, failed: 0, pending: 0 };
  return {
    version: 1,
    session: "audit-1",
    kind: "audit",
    plan: "audit",
    project: "shop",
    model: "some-model",
    complete: true,
    startedAt: "2026-01-02T03:04:05.000Z",
    endedAt: "2026-01-02T03:05:05.000Z",
    usage: usage(),
    budget: { usd: 5 },
    cacheSavedUsd: 0.25,
    reuseSavedUsd: 0,
    notices: [],
    files: [{ path: "src/users.ts", state: "done" }],
    routes: [],
    findings: [finding()],
    baselined: 0,
    outputs: {},
    phases: [{ id: "find", model: "some-model", usage: usage(), ...tasks }],
    timeline: [{ id: "t1", phase: "find", label: "src", state: "done", startedAt: 0, endedAt: 900, usage: usage() }],
    ...rest,
  };
}

export function incompleteReport(rest = {}) {
  return report({
    complete: false,
    incomplete: { kind: "budget", message: "The budget has run out.", resume: "troupe resume audit-1 --budget 10" },
    files: [
      { path: "src/a b.ts", state: "failed", reason: "The model refused." },
      { path: "src/c.ts", state: "pending", reason: "The budget has run out." },
    ],
    findings: [],
    ...rest,
  });
}

/** Every string that a model or a repository can set holds `text`. */
export function reportFullOf(text: string, kind = "analyze") {
  const place = { file: text, line: 1 };
  const error = { kind: "refused", message: text };
  const words = { title: text, description: text, remediation: text, verification: text, evidence: text };
  const written = { ...words, ...place, code: { startLine: 1, lines: text.split("\n") } };
  return report({
    kind,
    plan: text,
    project: text,
    model: text,
    summary: text,
    notices: [text],
    complete: false,
    incomplete: { ...error, resume: "troupe resume audit-1" },
    files: [{ path: text, state: "failed", reason: text }],
    routes: [route("GET", text, { ...place, handler: text, guards: [text], missingGuards: [text], unresolved: text })],
    source: {
      languages: [{ name: text, files: 1, lines: 1 }],
      symbols: 1,
      riskiest: [{ path: text, risk: 1, reasons: [text] }],
    },
    findings: [finding(written), finding({ ...written, fingerprint: "f2", status: "refuted" })],
    outputs: {
      explore: text,
      routes: { routes: [{ method: "GET", path: text, purpose: text, auth: text, ...place }] },
      auth: { summary: text, gaps: [{ description: text, ...place }] },
      each: [{ item: { path: text }, ok: true, output: { text } }],
    },
    timeline: [
      { id: "t", phase: "find", label: text, state: "failed", startedAt: 0, endedAt: 1, usage: usage(), error },
    ],
  });
}
