const TEXT = String.raw`"""(?:\\[\s\S]|[^\\])*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`;
const TEXT_OR_COMMENT = new RegExp(String.raw`${TEXT}|//.*|/\*[\s\S]*?(?:\*/|$)`, "g");
const TEXT_OR_BRACE = new RegExp(`${TEXT}|[{}]`, "g");
/** What stands before the body of a method or a lambda. */
const ENDS_A_HEAD = /(\)\s*(throws\s[\w\s.,]*)?|->\s*)$/;
const MAX_HEAD_LENGTH = 200;

/** Java without its comments, which are half of a library's text, and with `outlineOnly` without its methods' bodies. */
export function trimmed(text: string, outlineOnly: boolean): string {
  const code = text.replace(TEXT_OR_COMMENT, (found) => (isWholeComment(found) ? lineEndsOf(found) : found));
  return outlineOnly ? withoutBodies(code) : code;
}

/** A comment that is never closed stays, so that the parser reports it. */
function isWholeComment(found: string): boolean {
  return found.startsWith("//") || (found.startsWith("/*") && found.endsWith("*/"));
}

function lineEndsOf(text: string): string {
  return ` ${text.replace(/[^\n]+/g, "")}`;
}

function withoutBodies(code: string): string {
  let kept = "";
  let keptUpTo = 0;
  let lastBrace = 0;
  let depthInBody = 0;
  let bodyStart = 0;
  for (const { 0: found, index } of code.matchAll(TEXT_OR_BRACE)) {
    if (found !== "{" && found !== "}") continue;
    if (depthInBody > 0) {
      depthInBody += found === "{" ? 1 : -1;
      if (depthInBody > 0) continue;
      kept += code.slice(keptUpTo, bodyStart) + lineEndsOf(code.slice(bodyStart, index));
      keptUpTo = index;
    } else if (found === "{" && opensBody(code.slice(lastBrace, index))) {
      depthInBody = 1;
      bodyStart = index + 1;
    }
    lastBrace = index;
  }
  return kept + code.slice(keptUpTo);
}

/** A record's head ends as a method's does, but its body holds methods. */
function opensBody(head: string): boolean {
  return ENDS_A_HEAD.test(head.slice(-MAX_HEAD_LENGTH)) && !/\brecord\s+\w+\s*[(<]/.test(head);
}
