import { groupBy } from "../../../contracts/data.js";
import { formatBytes, formatCount } from "../../../contracts/format.js";
import type { FileReport } from "../../result.js";
import { type Block, numberColumns, prose, table } from "../outline.js";

export function isSkippedForRole({ state, reason, role }: FileReport): boolean {
  return state === "skipped" && role !== undefined && reason === role;
}

/** How much was skipped because of its role, the most first, and how to have it read. */
export function skippedByRole(files: readonly FileReport[]): Block[] {
  const groups = [...groupBy(files.filter(isSkippedForRole), ({ role }) => role ?? "")];
  if (groups.length === 0) return [];
  const rows = groups
    .map(([role, group]) => ({ role, group, bytes: group.reduce((sum, file) => sum + (file.bytes ?? 0), 0) }))
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ role, group, bytes }) => [role, formatCount(group.length), formatBytes(bytes), largest(group)]);
  const columns = [{ title: "Skipped as" }, ...numberColumns("Files", "Size"), { title: "Largest" }];
  return [table(columns, rows), prose("To read these too, add --read ROLE or --read all.", "muted")];
}

function largest(files: readonly FileReport[]): string {
  return files.reduce((most, file) => ((file.bytes ?? 0) > (most.bytes ?? 0) ? file : most)).path;
}
