import { isMap, isScalar, LineCounter, parseDocument } from "yaml";
import { isMapping } from "../../contracts/data.js";
import type { Program } from "../evaluate/values.js";

/** A YAML or JSON file of the repository that declares routes. */
export interface RouteDocument {
  file: string;
  data: Record<string, unknown>;
  /** The line of the key at this path, or of the nearest one above it. */
  lineAt(...keys: string[]): number;
}

/** Undefined if the file is missing or broken. */
export function readDocument(program: Program, file: string): RouteDocument | undefined {
  const text = program.text(file);
  if (text === undefined) return undefined;
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, logLevel: "silent", uniqueKeys: false });
  const lineAt = (...keys: string[]): number => {
    if (keys.length === 0) return 1;
    const parent = document.getIn(keys.slice(0, -1), true);
    const key = isMap(parent)
      ? parent.items.find((pair) => isScalar(pair.key) && pair.key.value === keys.at(-1))?.key
      : undefined;
    return isScalar(key) && key.range ? lineCounter.linePos(key.range[0]).line : lineAt(...keys.slice(0, -1));
  };
  try {
    return { file, data: mappingOf(document.toJS()), lineAt };
  } catch {
    return undefined;
  }
}

/** These three read a part of a document, and give nothing where it has another shape. */
export const mappingOf = (value: unknown): Record<string, unknown> => (isMapping(value) ? value : {});
export const stringOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
export const arrayOf = (value: unknown): unknown[] => (value === undefined || value === null ? [] : [value].flat());
