import { join, sep } from "node:path";
import { troupeHome } from "../../config/home.js";
import type { Settings } from "../../config/settings.js";
import { formatBytes } from "../../contracts/format.js";
import { measureFolder, readOnlyAdvice } from "../../store/disk.js";
import type { DoctorCheck } from "./check.js";

/** How much Troupe keeps, by kind. A read-only folder is a warning, since reports and estimates still work. */
export async function checkDisk({ sessionsDir, reuseDir }: Settings): Promise<DoctorCheck> {
  const home = troupeHome();
  const folders = {
    sessions: sessionsDir,
    "reuse store": reuseDir,
    cache: join(home, "cache"),
    projects: join(home, "projects"),
    skills: join(home, "skills"),
  };
  const parts: string[] = [];
  let total = 0;
  for (const [name, folder] of Object.entries(folders)) {
    const { bytes } = await measureFolder(folder);
    const elsewhere = folder.startsWith(home + sep) ? "" : ` (in ${folder})`;
    if (bytes > 0) parts.push(`${name} ${formatBytes(bytes)}${elsewhere}`);
    total += bytes;
  }
  const used =
    total === 0 ? `Nothing is kept in ${home} yet.` : `${formatBytes(total)} in ${home}: ${parts.join(", ")}.`;
  const advice = [home, sessionsDir, reuseDir].map(readOnlyAdvice).find(Boolean);
  return { name: "disk", state: advice ? "warn" : "ok", detail: advice ? `${used} ${advice}` : used };
}
