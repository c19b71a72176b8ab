const MAX_DEPTH = 200;

/** The object or array that begins at `from`, up to its closing bracket. Nothing if it never closes. */
export function bracketed(text: string, from: number): string | undefined {
  let depth = 0;
  let quote = "";
  for (let at = from; at < text.length && depth < MAX_DEPTH; at++) {
    const char = text[at];
    if (quote) {
      if (char === "\\") at++;
      else if (char === quote) quote = "";
    } else if (char === '"' || char === "'") quote = char;
    else if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") {
      depth--;
      if (depth === 0) return text.slice(from, at + 1);
    }
  }
  return undefined;
}
