export const FORMATS = ["text", "json", "markdown", "sarif", "html", "openapi", "codequality", "patch"] as const;

export type Format = (typeof FORMATS)[number];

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
