// Whether a patch has removed the static pass's lead. Lines move, so leads are compared by their code and counted.
import type { Lead, Survey } from "../../source/index.js";
import { readContent } from "../../source/read.js";
import { FLAW_WORDS } from "../flaw-words.js";
import { familyOf } from "../identity/cwe-families.js";
import { withoutSpace } from "../identity/file-anchors.js";
import type { FixTarget } from "./target.js";

export type QuotedLead = Pick<Lead, "flaw" | "file" | "line"> & { code: string };

/** It reads the files, so call it while they are as surveyed. */
export function quoteLeads(dir: string, leads: readonly Lead[]): QuotedLead[] {
  let read = { path: "", lines: [""] };
  return leads.map(({ flaw, file, line }) => {
    if (read.path !== file) read = { path: file, lines: (readContent(dir, file).text ?? "").split("\n") };
    return { flaw, file, line, code: withoutSpace(read.lines[line - 1] ?? "") };
  });
}

/** The leads of the same kind on a finding's lines, or at the end of its trace. */
export function leadsOfTarget({ dir, leads }: Survey, target: FixTarget): QuotedLead[] {
  const sink = target.trace?.at(-1);
  const isThere = ({ file, line }: Lead): boolean =>
    (file === target.file && line >= target.line && line <= target.endLine) ||
    (file === sink?.file && line === sink.line);
  const isOfItsKind = ({ flaw }: Lead): boolean =>
    !target.cwe || familyOf(`CWE-${FLAW_WORDS[flaw].cwe}`) === familyOf(target.cwe);
  return quoteLeads(
    dir,
    leads.filter((lead) => isThere(lead) && isOfItsKind(lead)),
  );
}

/** It is gone if its line is no longer a lead, and no other lead of its kind has taken its place. */
export function isGone(lead: QuotedLead, before: readonly QuotedLead[], after: readonly QuotedLead[]): boolean {
  const ofItsKind = (leads: readonly QuotedLead[]): QuotedLead[] => leads.filter(({ flaw }) => flaw === lead.flaw);
  const twins = (leads: readonly QuotedLead[]): number =>
    ofItsKind(leads).filter(({ file, code }) => file === lead.file && code === lead.code).length;
  // An earlier patch may have removed it already.
  const due = Math.min(1, twins(before));
  return twins(after) <= twins(before) - due && ofItsKind(after).length <= ofItsKind(before).length - due;
}
