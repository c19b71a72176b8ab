import { TroupeError } from "../../contracts/errors.js";
import type { Touched } from "../../skills/discover.js";
import type { FoundSkills, SkillSources, Skills } from "./skills.js";

function refuse(): never {
  throw new TroupeError("config", "Skills are off. Turn them on with the `skills` option.");
}

const NO_SKILLS: Skills = {
  sources: [],
  list: [],
  warnings: [],
  offer: (agent) => agent,
  equip: async (agent) => agent,
  prepare: async () => (agent) => agent,
  expand: (prompt) => prompt,
  send: (agent, prompt, options) => (options?.skill === undefined ? agent.send(prompt, options) : refuse()),
  stream: (agent, prompt, options) => (options?.skill === undefined ? agent.stream(prompt, options) : refuse()),
};

/** The code behind skills loads only for a job that has them on. */
export async function findSkills(
  workdir: string,
  sources: SkillSources | undefined,
  touched?: Touched,
): Promise<FoundSkills> {
  if (sources === undefined) return { readable: [], open: async () => NO_SKILLS };
  return (await import("./job-skills.js")).findJobSkills(workdir, sources, touched);
}
