import { counted } from "../../../contracts/format.js";
import type { RunReport } from "../../result.js";
import { type Block, prose } from "../outline.js";

/** What a run had before it, such as `12 files` or `2,000 rows`. */
export function extentOf({ files, inputs }: RunReport): string {
  const parts = [
    (!inputs || files.length > 0) && counted(files.length, "file"),
    inputs && counted(rowCountOf({ inputs }), "row"),
  ];
  return parts.filter(Boolean).join(" and ");
}

export function rowCountOf({ inputs = [] }: Pick<RunReport, "inputs">): number {
  return inputs.reduce((sum, { rows }) => sum + rows, 0);
}

export function rowAdvice({ inputs, session }: RunReport): Block[] {
  if (!inputs) return [];
  return [prose("For each row and its answer:"), { kind: "code", text: `troupe report ${session} --format csv` }];
}
