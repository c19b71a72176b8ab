// The tools `definition` and `callers`. Every chat has them, so the static pass is loaded only once one is called.
import { z } from "zod";
import { type Tool, tool } from "../contracts/tool.js";
import type { Survey } from "../source/index.js";
import { READS_WORKSPACE } from "../tools/security.js";
import { locate, pathSchema, shownPath } from "../tools/workspace.js";
import type { CodeQuestion } from "./code-answers.js";

const symbolSchema = z.object({
  name: z.string().trim().min(1).max(300).describe("Such as findUser or Orders.cancel."),
  path: pathSchema.optional().describe("The file or folder that declares it, if several do."),
});

/** `surveyNow` gives the folder as the tools should see it. */
export function codeTools(surveyNow: (signal: AbortSignal) => Promise<Survey>): Tool[] {
  const symbolTool = (asks: CodeQuestion["asks"], description: string): Tool =>
    tool(
      asks,
      description,
      symbolSchema,
      async ({ name: symbol, path }, context) => {
        const under = path === undefined ? "." : shownPath(context, await locate(context, path));
        const { answerAbout } = await import("./code-answers.js");
        return answerAbout({ asks, symbol, under }, await surveyNow(context.signal), context);
      },
      READS_WORKSPACE,
    );
  return [
    symbolTool("definition", "Show the code of a function, method, class or constant, by its name."),
    symbolTool("callers", "List the calls of a function or method, and the routes that lead to it."),
  ];
}
