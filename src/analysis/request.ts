import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { z } from "zod";
import { existingFolder } from "../config/folder.js";
import { budgetSchema, type Settings, validated } from "../config/settings.js";
import { MAX_TEXT_FILE_BYTES } from "../config/text-file.js";
import { TroupeError } from "../contracts/errors.js";
import { isInside } from "../contracts/paths.js";
import { READ_CHOICES } from "../contracts/role.js";
import { SEVERITIES } from "../contracts/severity.js";
import { forkPointOf } from "./base-commit.js";
import { fixTargetSchema } from "./fix/target.js";
import { isQuestion, KINDS, RUN_KINDS, SPECIAL_FIELDS, takes } from "./kinds.js";
import { DISMISSAL_FILE, readDismissals } from "./tracking/dismissal-file.js";
import { dismissalSchema } from "./tracking/dismissals.js";
import { knownFindingSchema } from "./tracking/known.js";
import { scanSchema } from "./triage/alerts.js";

export const MAX_GLOBS = 256;

const text = z.string().min(1).max(MAX_TEXT_FILE_BYTES);
const globs = z.array(z.string().min(1).max(1024)).max(MAX_GLOBS);

/** Any kind of run, as plain data. It names no file but `dir`, so it can be stored, sent and run again. */
export const runRequestSchema = z.strictObject({
  kind: z.enum(RUN_KINDS),
  dir: z.string().min(1).default(".").describe("The folder to examine."),
  plan: text.optional().describe("For swarm: the plan, as YAML text."),
  planName: z.string().optional().describe("What messages call the plan, such as its file's name."),
  prompt: text.optional().describe("For query: the template. For autopilot: the goal. For migrate: the instruction."),
  schema: z.record(z.string(), z.unknown()).optional().describe("For query: the answer's JSON Schema."),
  vars: z.record(z.string(), z.string()).optional().describe("Values for {{ vars.NAME }}."),
  phases: z.record(z.string(), z.string()).optional().describe("By phase, the named service to move it to."),
  base: z.string().min(1).optional().describe("The git revision that the change is measured from. review needs it."),
  static: z.boolean().optional().describe("For analyze: stop before the model."),
  audit: z.boolean().optional().describe("For autopilot and swarm: run the analysis first. By default, the setting."),
  maxTurns: z.number().int().positive().optional().describe("For autopilot: its turns, if not 200."),
  include: globs.optional().describe("Read only the files that match one of these globs."),
  exclude: globs.optional().describe("Skip the files that match one of these globs."),
  read: z.array(z.enum(READ_CHOICES)).optional().describe("Also read the files of these roles."),
  ownFiles: globs.optional().describe("The paths, from dir, of the run's own report and baseline, which it skips."),
  budget: budgetSchema.optional().describe("Hard caps. Without usd: the plan's, else $5."),
  fresh: z.boolean().optional().describe("Reuse nothing from earlier runs."),
  batch: z.boolean().optional().describe("Send fan-outs as batches, for half the price. By default, the setting."),
  baseline: z.array(z.string()).optional().describe("Fingerprints of known findings, which are left out."),
  refuted: z.array(z.string()).optional().describe("Fingerprints of findings that are left out if refuted again."),
  baselineFindings: z
    .array(knownFindingSchema)
    .optional()
    .describe("An earlier report's findings. Those that are found again are left out, and the rest are compared."),
  dismissals: z.array(dismissalSchema).optional().describe("By default, those in .troupe/dismissed.yaml."),
  context: z
    .array(z.strictObject({ name: z.string(), text: z.string().max(MAX_TEXT_FILE_BYTES) }))
    .optional()
    .describe("A threat model for the built-in plans. By default, the files of the setting."),
  scan: scanSchema.optional().describe("For triage: another scanner's alerts."),
  findings: z.array(fixTargetSchema).min(1).optional().describe("For fix: the findings of an earlier report."),
  check: text.optional().describe("For fix and migrate: a command that each patch must pass."),
  checkFailsFirst: z.boolean().optional().describe("The check is meant to fail on the untouched files."),
  checkTimeoutSec: z.number().positive().optional().describe("How long the check may run, if not 300 seconds."),
  failOn: z.enum(SEVERITIES).optional().describe("The least severity of a finding that fails the run."),
});

export type RunRequest = z.output<typeof runRequestSchema>;
export type RunRequestInput = z.input<typeof runRequestSchema>;

/** Throws if the request lacks a field that its kind needs, or has one that only other kinds take. */
function assertFitsKind(request: RunRequest): void {
  const { kind } = request;
  const needed = KINDS[kind].needs?.find((field) => request[field] === undefined);
  if (needed) throw new TroupeError("config", `A ${kind} needs "${needed}".`);
  const stray = SPECIAL_FIELDS.find((field) => request[field] && !takes(kind, field));
  if (stray) {
    const others = RUN_KINDS.filter((other) => takes(other, stray)).sort();
    const cure = stray === "check" ? " A plan of your own names its own." : "";
    const verb = others.length > 1 ? "take" : "takes";
    throw new TroupeError("config", `Only ${others.join(" and ")} ${verb} "${stray}".${cure}`);
  }
  if (request.phases && (KINDS[kind].plan === "none" || request.static))
    throw new TroupeError("config", "Only a run of a plan has phases to move.");
}

/** Validates a request, and pins it down: `dir` becomes a real path, inside `roots` if given, and `base` a commit. */
export async function checkRequest(input: RunRequestInput, roots?: readonly string[]): Promise<RunRequest> {
  const request = validated(runRequestSchema, input, "request");
  const { kind, base } = request;
  assertFitsKind(request);
  const assertInRoots = (path: string): void => {
    if (!roots || roots.some((root) => isInside(root, path))) return;
    throw new TroupeError("config", `${request.dir} is outside the folders that may be examined.`);
  };
  const asked = roots ? resolve(roots[0] ?? "", request.dir) : request.dir;
  // Checked before links are followed too, so that a refusal does not tell what exists outside.
  assertInRoots(asked);
  const dir = await existingFolder(asked);
  assertInRoots(dir);
  const where = { dir, base: base === undefined ? undefined : await forkPointOf(dir, base) };
  if (isQuestion(kind)) return { ...request, ...where };
  const dismissals = request.dismissals ?? (await readDismissals(where));
  // The file of dismissals is not audited. Otherwise each dismissal would change a shard, which would be paid for again.
  const ownFiles = existsSync(join(dir, DISMISSAL_FILE))
    ? [...new Set([...(request.ownFiles ?? []), DISMISSAL_FILE])]
    : request.ownFiles;
  return { ...request, ...where, dismissals, ownFiles };
}

/** Adds the globs of the `exclude` setting to a request's own. */
export function withExcludeSetting(input: RunRequestInput, { exclude }: Settings): RunRequestInput {
  if (exclude === undefined) return input;
  return { ...input, exclude: [...new Set([input.exclude ?? [], exclude].flat())] };
}

/** Those of the files, such as a run's report, that lie in `dir`, as paths from there. They need not exist yet. */
export async function pathsWithin(dir: string, files: readonly (string | undefined)[]): Promise<string[]> {
  const real = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));
  const top = await real(dir);
  const named = files.filter((file): file is string => file !== undefined && file !== "-");
  const paths = await Promise.all(named.map(async (file) => join(await real(dirname(file)), basename(file))));
  return paths
    .filter((path) => path !== top && isInside(top, path))
    .map((path) => relative(top, path).replaceAll(sep, "/"));
}
