import { existsSync } from "node:fs";
import { join } from "node:path";
import { DISMISSAL_FILE } from "../analysis/tracking/dismissal-file.js";
import { projectFindings } from "../analysis/tracking/project-findings.js";
import type { Dismissals } from "./current-findings.js";

/** The dismissals that cover an ended run's findings today. Nothing if the folder's file of them cannot be read. */
export async function dismissalsNow(
  sessionsDir: string,
  session: string,
  dir: string,
): Promise<Dismissals | undefined> {
  if (!existsSync(join(dir, DISMISSAL_FILE))) return {};
  const listed = await projectFindings({ dir, sessionsDir, session }).catch(() => undefined);
  return (
    listed && Object.fromEntries(listed.findings.flatMap(({ id, dismissal }) => (dismissal ? [[id, dismissal]] : [])))
  );
}
