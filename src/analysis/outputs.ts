// The outputs that a plan can name. Each is checked against the files, and what fails goes back to the model.
import { z } from "zod";
import { valueAt } from "../contracts/data.js";
import type { JsonSchema } from "../contracts/message.js";
import { gravity } from "../contracts/severity.js";
import { jsonSchemaOf } from "../contracts/tool.js";
import type { Item, ListTraits, Output, RankedItem } from "../swarm/inputs.js";
import { checking, droppingFailures } from "./checked.js";
import { checkClaim, claimSchema } from "./findings.js";
import type { Finding } from "./result.js";
import type { SourceText } from "./source-text.js";
import type { FindingTracker } from "./tracking/tracker.js";
import { VERDICT } from "./verdict.js";

const checkedFinding = claimSchema.extend({
  fingerprint: z.string(),
  endLine: z.number(),
  status: z.string(),
  code: z.object({ startLine: z.number(), lines: z.array(z.string()) }),
});

const checkedFindings = z.object({
  findings: z.array(checkedFinding),
  claims: z.array(checkedFinding.extend({ neighbours: z.string() })),
});

/** The tasks for the findings of one answer and the leads of its item. */
export type ClaimsOf = (findings: readonly Finding[], source: Item) => RankedItem[];

/** `digests` has each file's digest, by path. A finding that `tracker` knows, or has as dismissed, leads to no further task. */
export function namedOutputs(
  source: SourceText,
  digests: ReadonlyMap<string, string>,
  tracker: FindingTracker,
  claimsOf: ClaimsOf = () => [],
): Record<string, Output> {
  const cited = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType =>
    z.array(
      z
        .object({ ...shape, file: z.string().describe("The path from the top folder."), line: z.number().int() })
        .transform(checking((entry) => checkCitation(entry as Citation, source))),
    );
  const findings = z.object({
    findings: z.array(claimSchema.transform(checking((claim) => checkClaim(claim, source)))),
  });
  const routes = z.object({
    routes: cited({
      method: z.string(),
      path: z.string(),
      purpose: z.string().describe("What it does, in a few words."),
      auth: z.string().describe('What a caller needs, or "none".'),
    }),
  });
  const auth = z.object({
    summary: z.string(),
    schemes: cited({
      name: z.string(),
      kind: z.string().describe("Such as session cookie, JWT, API key or OAuth."),
      description: z.string(),
    }),
    loginFlows: cited({ name: z.string(), steps: z.array(z.string()) }),
    gaps: cited({ description: z.string() }),
  });
  const checked = (schema: z.ZodType<object>, shape: JsonSchema = jsonSchemaOf(schema)): Output => ({
    schema,
    lastResort: droppingFailures(schema),
    shape,
  });
  return {
    findings: {
      ...checked(findings, jsonSchemaOf(checkedFindings)),
      lists: { findings: findingTraits(digests, tracker) },
      derived: { claims: (answer, item) => claimsOf((valueAt(answer, ["findings"]) ?? []) as Finding[], item) },
    },
    verdict: VERDICT,
    routes: checked(routes),
    auth: checked(auth),
  };
}

export function findingTraits(digests: ReadonlyMap<string, string>, tracker: FindingTracker): ListTraits<Finding> {
  return {
    identity: (finding) => tracker.verificationKey(finding),
    // Without a CWE, only the title tells two claims about one line apart.
    basis: ({ fingerprint, cwe, title, file }) => JSON.stringify([fingerprint, cwe ?? title, digests.get(file)]),
    rank: ({ severity }) => gravity(severity),
    label: ({ file, line, title }) => `${file}:${line} ${title}`,
    brief: ({ fingerprint, title, severity, description, file, line }) => ({
      fingerprint,
      title,
      severity,
      description,
      file,
      line,
    }),
  };
}

interface Citation {
  file: string;
  line: number;
}

function checkCitation(entry: Citation, source: SourceText): Citation {
  const { path, lines } = source.read(entry.file);
  if (entry.line < 1 || entry.line > lines.length)
    throw new Error(`${path} has no line ${entry.line}: its last is ${lines.length}.`);
  return { ...entry, file: path };
}
