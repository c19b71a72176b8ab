import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Survey, type SurveyOptions, survey } from "../source/index.js";

/** The static pass over texts that are not on disk, such as files as the base commit has them. They are by path. */
export async function surveyOfCopies(
  texts: ReadonlyMap<string, string>,
  options: Pick<SurveyOptions, "signal"> = {},
): Promise<Survey> {
  const scratch = await mkdtemp(join(tmpdir(), "troupe-base-"));
  try {
    for (const [path, text] of texts) {
      await mkdir(dirname(join(scratch, path)), { recursive: true });
      await writeFile(join(scratch, path), text);
    }
    return await survey(scratch, { ...options, workers: 1 });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
