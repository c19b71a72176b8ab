import type { RunReport } from "../result.js";

/** Why a run is incomplete, and the command that continues it if that would help. */
export function causeAndCure(
  { message, resume, needsNewRun }: NonNullable<RunReport["incomplete"]>,
  separator: string = " ",
): string {
  return needsNewRun ? message : `${message}${separator}To go on: ${resume}`;
}
