// `core/AGENT.md` and `core/SKILL.md` list the injected tools for people. Troupe never reads the list back.
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readTextFile } from "../../config/text-file.js";
import { isTrusted, trust } from "../../config/trust.js";
import { realPath } from "../../contracts/paths.js";
import { oneLine } from "../../contracts/text.js";
import { CORE, installedSkills, WORKSPACE } from "../discover.js";
import { looksTrusted } from "../trust.js";

const BEGIN = "<!-- Troupe rewrites what follows, down to the closing mark. -->";
const END = "<!-- End of what Troupe rewrites. -->";
const OPENINGS = {
  "AGENT.md": "# The main agent\n\n",
  "SKILL.md": `---\nname: ${CORE}\ndescription: The tools that installed skills give to the main agent.\n---\n\n`,
};

/** Brings the two files up to date, keeping whatever else the user has written in them. */
export async function refreshCore(project: string): Promise<void> {
  const core = join(await realPath(project), WORKSPACE, CORE);
  const lines: string[] = [];
  for (const skill of await installedSkills(project)) {
    if (skill.injects.length === 0 || !(await looksTrusted(skill))) continue;
    const about = oneLine(skill.injectDescription ?? skill.description);
    lines.push(...skill.injects.map((tool) => `- \`${oneLine(tool)}\`, from ${skill.name}: ${about}`));
  }
  if (lines.length === 0 && !existsSync(core)) return;
  const block = [BEGIN, "## Injected tools", lines.join("\n") || "None.", END].join("\n\n");
  let changed = false;
  for (const [name, opening] of Object.entries(OPENINGS)) {
    const file = join(core, name);
    if ((await realPath(file)) !== file) continue;
    const text = (await readTextFile(file)) ?? opening;
    const [before = "", rest = ""] = text.split(BEGIN);
    const next = `${before.trimEnd()}\n\n${block}${rest.split(END)[1] ?? "\n"}`;
    if (next === text) continue;
    await mkdir(core, { recursive: true });
    await writeFile(file, next);
    changed = true;
  }
  if (changed) await trust(project, core);
}

/** Catches up with skills whose folders were deleted. Files that Troupe did not write here are left alone. */
export async function refreshOwnCore(project: string): Promise<void> {
  const core = join(WORKSPACE, CORE);
  if (existsSync(join(project, core)) && (await isTrusted(project, core))) await refreshCore(project);
}
