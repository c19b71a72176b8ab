/** A file that a conversation names, and whether the run was meant to examine it. */
export type SeenFile = readonly [path: string, inScope: boolean];

/** The files as a run surveyed them. */
export interface SurveySnapshot {
  /** Throws, naming the file, if one of these is not as it was surveyed, or was written after `sinceMs`. */
  assertUnchanged(paths: Iterable<string>, sinceMs?: number): void;
  /** The surveyed files whose paths are in the text. */
  surveyedIn(text: string): string[];
  /** Every file, surveyed or not, whose path is in the text and that a model may read. */
  seenIn(text: string): Promise<SeenFile[]>;
  /** Whether each of them is present and allowed now, and in scope if it was then. */
  mayShow(files: readonly SeenFile[]): Promise<boolean>;
}
