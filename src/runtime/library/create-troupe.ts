// Checks the options and starts the threads. The rest of Troupe loads while those boot, so keep this file's imports few.
import { z } from "zod";
import { budgetSchema, type SettingsInput, settingsSchema, validated } from "../../config/settings.js";
import type { Codec, TokenEstimator } from "../../contracts/codec.js";
import type { ModuleRef, Provider } from "../../contracts/provider.js";
import type { AskHandler } from "../../contracts/tool.js";
import type { Budget } from "../../contracts/usage.js";
import { startStoreThread } from "../../store/thread.js";
import type { SkillSources } from "../skills/skills.js";
import { startSupervisor } from "../start.js";
import type { Troupe } from "./troupe.js";

export interface TroupeOptions extends Omit<SettingsInput, "provider" | "codec"> {
  provider?: SettingsInput["provider"] | Provider | ModuleRef;
  codec?: SettingsInput["codec"] | Codec | ModuleRef;
  /** Counts tokens exactly, so that a conversation is compacted neither early nor late. */
  tokenEstimator?: TokenEstimator | ModuleRef;
  /** A settings file to read, which is trusted. The other options override it. */
  config?: string;
  /** The folder that tools work in. Defaults to the current one. */
  workdir?: string;
  budget?: Budget;
  /** Journals to disk under this name, so that work can be resumed. Without it nothing is written. */
  session?: string;
  /** Answers approvals and questions. Without it they are denied, but in a session `needsApproval` calls wait. */
  onAsk?: AskHandler;
  /** `true` finds the skills that chat would. Paths name skills, or folders of them, and trust them. */
  skills?: boolean | string | readonly string[];
}

/** The options that are about the job, and are not settings. */
export const jobShape = {
  workdir: z.string().default("."),
  budget: budgetSchema.optional(),
  session: z.string().optional(),
  skills: z
    .union([z.boolean(), z.string().min(1), z.array(z.string().min(1))])
    .default(false)
    .transform(skillSourcesOf),
  onAsk: z.custom<AskHandler>((value) => typeof value === "function", "Expected a function").optional(),
};

const optionsSchema = settingsSchema.extend(jobShape);

function skillSourcesOf(given: boolean | string | string[]): SkillSources | undefined {
  if (typeof given === "boolean") return given ? "project" : undefined;
  return [given].flat();
}

/** The options laid over the settings file that they name. As in a file, an empty setting is unset. */
async function withConfig({ config, ...options }: TroupeOptions): Promise<TroupeOptions> {
  const given = Object.fromEntries(
    Object.entries(options).filter(([key, value]) => value !== undefined && (value !== "" || key in jobShape)),
  );
  if (config === undefined) return given;
  const { settingsIn } = await import("../../config/load.js");
  return { ...(await settingsIn(validated(z.string(), config, "config"))), ...given };
}

export async function createTroupe(given: TroupeOptions = {}): Promise<Troupe> {
  const { tokenEstimator, ...options } = await withConfig(given);
  const provider = typeof options.provider === "object" ? options.provider : undefined;
  const codec = typeof options.codec === "object" ? options.codec : undefined;
  const { workdir, budget, session, onAsk, skills, ...settings } = validated(
    optionsSchema,
    { ...options, ...(provider && { provider: undefined }), ...(codec && { codec: undefined }) },
    "options",
  );
  if (session !== undefined) startStoreThread();
  const [supervisor, { openTroupe }] = await Promise.all([
    startSupervisor(settings, { provider, codec, tokenEstimator }),
    import("./troupe.js"),
  ]);
  return openTroupe(supervisor, { workdir, budget, session, onAsk, skills });
}
