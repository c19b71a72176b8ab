export const FORMATS = ["text", "json", "markdown", "sarif", "html", "openapi", "codequality", "patch"] as const;

export type Format = (typeof FORMATS)[number];

/** One line for each row of a run's inputs, in place of its report. */
export const ROW_FORMATS = ["jsonl", "csv"] as const;

export type RowFormat = (typeof ROW_FORMATS)[number];

export function isRowFormat(format: string | undefined): format is RowFormat {
  return ROW_FORMATS.some((name) => name === format);
}

export const MEDIA_TYPES: Record<Format, string> = {
  text: "text/plain; charset=utf-8",
  json: "application/json",
  markdown: "text/markdown; charset=utf-8",
  sarif: "application/sarif+json",
  html: "text/html; charset=utf-8",
  openapi: "application/json",
  codequality: "application/json",
  patch: "text/x-diff; charset=utf-8",
};
