// What Troupe's own tools declare that they touch.
import type { ToolOptions, ToolSecurity } from "../contracts/tool.js";

export const TOUCHES_NOTHING: ToolSecurity = { network: "none", filesystem: "none", sideEffects: "none" };

/** Commands and skills' code declare this too. Only strict mode relies on it, and there they run in the sandbox. */
export const CHANGES_WORKSPACE: ToolSecurity = { network: "none", filesystem: "workspace", sideEffects: "workspace" };

export const READS_WORKSPACE: ToolOptions<unknown> = {
  readOnly: true,
  security: { network: "none", filesystem: "workspace", sideEffects: "none" },
};
