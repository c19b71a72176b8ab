/**
 * Text in which no CI runner finds a command. GitHub obeys a line that starts with `::`, and runners also obey `##[`
 * and `##vso[` anywhere in a line. `escaped` spells one character in the text's own format. What is
 * escaped depends only on the text before it, so a stream can be escaped as it grows.
 */
export function withoutCiCommands(text: string, escaped: (mark: string) => string = (mark) => `\\${mark}`): string {
  return text.replace(/:(?<=^[^\S\n]*::)|\[(?<=##(?:vso)?\[)/gim, escaped);
}
