/** They only look at the workspace, and give the same result for the same files in any checkout. */
export const READ_TOOLS = ["read_file", "grep", "glob", "ls"] as const;

export const WRITE_TOOLS = ["write_file", "edit_file"] as const;

/** They answer from the static pass, and live with it in `analysis`. */
export const CODE_TOOLS = ["definition", "callers"] as const;

export const DEFAULT_PLAN_TOOLS = [...READ_TOOLS, ...CODE_TOOLS] as const;

/** What chat, `troupe -p` and autopilot work with. */
export const BASIC_TOOLS = [...READ_TOOLS, "bash", ...WRITE_TOOLS, "web_fetch"] as const;

/** They serve `bash`'s background jobs. */
export const BACKGROUND_TOOLS = ["BashOutput", "KillBash"] as const;

export const TASK_TOOLS = ["TaskCreate", "TaskUpdate", "TaskGet", "TaskList"] as const;

/** They live with their subject, in `analysis/autopilot`. */
export const AUTOPILOT_TOOLS = [
  ...["report_finding", "halt_scan", "run_scan", "run_extension"],
  ...["list_sessions", "get_session", "list_findings", "list_auth_sessions", "auth_session_lookup"],
] as const;

export const BUILT_IN_TOOLS = [
  ...BASIC_TOOLS,
  ...BACKGROUND_TOOLS,
  "read_spilled",
  "ask_user",
  "final_answer",
  ...TASK_TOOLS,
] as const;

/** In a list of tools, stands for all those of `mcp_servers`. `mcp__SERVER` and `mcp__SERVER__TOOL` name fewer. */
export const MCP_TOOLS = "mcp";
