import { Tokenizer, TokenParser, TokenType } from "@streamparser/json";
import { messageOf } from "../contracts/errors.js";
import { type InputRow, MAX_ROW_BYTES, MAX_ROW_DEPTH, RowError } from "./types.js";

/** Keeps as text a whole number that JavaScript would round, such as a 64-bit id. */
class ExactTokenizer extends Tokenizer {
  protected override parseNumber(digits: string): number {
    const isRounded = /^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits));
    return (isRounded ? digits : Number(digits)) as number;
  }
}

const NO_LIST = "expected one list of rows. A file with a row on each line must end in .jsonl.";
const OPENING = [TokenType.LEFT_BRACE, TokenType.LEFT_BRACKET];
const CLOSING = [TokenType.RIGHT_BRACE, TokenType.RIGHT_BRACKET];

/** The entries of one JSON list, or the values of a JSON Lines file. */
export async function* readJson(text: AsyncIterable<string>, layout: "list" | "lines"): AsyncGenerator<InputRow> {
  const rowDepth = layout === "list" ? 1 : 0;
  const tokenizer = new ExactTokenizer();
  const parser = new TokenParser(
    layout === "list" ? { paths: ["$.*"], keepStack: false } : { paths: ["$"], separator: "" },
  );
  const rows: InputRow[] = [];
  let line = 1;
  let rowLine = 1;
  let rowLength = 0;
  let depth = 0;

  tokenizer.onToken = (parsed) => {
    const { token } = parsed;
    if (depth < rowDepth && token !== TokenType.LEFT_BRACKET) throw new RowError(line, NO_LIST);
    if (depth === rowDepth) rowLine = line;
    if (OPENING.includes(token)) depth += 1;
    if (CLOSING.includes(token)) depth -= 1;
    if (depth > rowDepth + MAX_ROW_DEPTH)
      throw new RowError(line, `the row is nested more than ${MAX_ROW_DEPTH} deep.`);
    parser.write(parsed);
  };
  parser.onValue = ({ value }) => {
    rows.push({ line: rowLine, item: value });
    rowLength = 0;
  };
  const feed = (piece: string): void => {
    if (rowLength > MAX_ROW_BYTES)
      throw new RowError(depth > rowDepth ? rowLine : line, "the row is larger than 1 MiB.");
    rowLength += piece.length;
    try {
      tokenizer.write(piece);
    } catch (error) {
      if (error instanceof RowError) throw error;
      throw new RowError(
        line,
        `cannot read it as JSON: ${messageOf(error).replace(/ at (chunk )?position.*| in state.*/, "")}.`,
      );
    }
    if (!piece.endsWith("\n")) return;
    if (layout === "lines" && depth > 0)
      throw new RowError(line, "the row does not end on its line. A file that holds one list must end in .json.");
    line += 1;
  };

  for await (const chunk of text) {
    for (const piece of chunk.split(/(?<=\n)/)) feed(piece);
    yield* rows.splice(0);
  }
  feed("\n");
  if (depth > 0) throw new RowError(rowLine, "the file ends before the list does.");
  if (layout === "list" && !parser.isEnded) throw new RowError(1, NO_LIST);
  yield* rows;
}
