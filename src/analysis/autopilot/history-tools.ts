import { z } from "zod";
import { type Tool, tool } from "../../contracts/tool.js";
import { READS_WORKSPACE } from "../../tools/security.js";
import { KINDS } from "../kinds.js";
import type { RunRecord } from "../result.js";
import { stateOf } from "../sessions.js";
import { findingQuerySchema, type History, SEARCHED_RUNS } from "./history.js";
import { type Login, loginsIn } from "./logins.js";
import { synopsisOf } from "./synopsis.js";

const NO_LOGINS =
  'No analysis of this folder has found a login flow or scheme. run_scan with "analyze" looks for them.';

/** What earlier runs over the same folder have learnt. `ownId` is the run that asks. */
export function historyTools(history: History, ownId: string): Tool[] {
  const rowOf = (record: RunRecord): object => {
    const { id, request, model, startedAt, totals } = record;
    const state = id === ownId ? "this run" : stateOf(record);
    return { id, kind: request.kind, state, model, startedAt, include: request.include, findings: totals?.findings };
  };
  return [
    tool(
      "list_sessions",
      "List the runs over this folder, the newest first.",
      z.object({ limit: z.number().int().positive().max(100).default(SEARCHED_RUNS) }),
      async ({ limit }) => (await history.records()).slice(0, limit).map(rowOf),
      READS_WORKSPACE,
    ),
    tool(
      "get_session",
      "Get one run's summary, coverage and gravest findings.",
      z.object({ id: z.string() }),
      async ({ id }) => {
        const { record, report, findings } = await history.run(id);
        return { ...rowOf(record), ...(report ? synopsisOf({ ...report, findings }) : { findings: findings.length }) };
      },
      READS_WORKSPACE,
    ),
    tool(
      "list_findings",
      "List the findings of this run and of earlier ones over this folder. An earlier run's may have been fixed since, \
and is not in this run's report unless you check it and report it.",
      findingQuerySchema,
      (query) => history.findings(query),
      READS_WORKSPACE,
    ),
    tool(
      "list_auth_sessions",
      "List the login flows and authentication schemes that analysis has found in this source.",
      z.object({}),
      async () => {
        const logins = await knownLogins(history);
        return logins.length > 0 ? logins.map(({ name, type, file, line }) => ({ name, type, file, line })) : NO_LOGINS;
      },
      READS_WORKSPACE,
    ),
    tool(
      "auth_session_lookup",
      "Get the steps of a login flow, or how a scheme works. It never gives a credential.",
      z.object({ name: z.string().trim().min(1).describe("All or part of a name from list_auth_sessions.") }),
      async ({ name }) => {
        const logins = await knownLogins(history);
        const found = logins.filter((login) => login.name.toLowerCase().includes(name.toLowerCase()));
        if (found.length > 0) return found;
        const names = logins.map((login) => login.name).join(", ");
        throw new Error(names ? `None is named ${JSON.stringify(name)}. They are: ${names}.` : NO_LOGINS);
      },
      READS_WORKSPACE,
    ),
  ];
}

/** Back to the newest analysis of the whole folder, since one of a part knows only that part's. */
async function knownLogins(history: History): Promise<Login[]> {
  const logins = new Map<string, Login>();
  for await (const { record, report } of history.recent()) {
    if (!report || !KINDS[report.kind].mapsSource || !report.outputs.auth) continue;
    for (const login of loginsIn(report, record.project)) {
      const key = `${login.type} ${login.name.toLowerCase()}`;
      if (history.shows(login.file) && !logins.has(key)) logins.set(key, login);
    }
    if (!record.request.include) break;
  }
  return [...logins.values()];
}
