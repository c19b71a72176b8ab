/**
 * Weaknesses that reviewers name in place of each other for one flaw. The first of each row stands for the row. Those
 * that can be two flaws on one line, such as a cookie's Secure and HttpOnly flags, are in no common row.
 */
const FAMILIES: Record<string, readonly number[]> = {
  "Cross-site scripting": [79, 80, 81, 83, 84, 85, 86, 87, 116],
  "SQL or other query injection": [89, 564, 943],
  "Command injection": [78, 77, 88],
  "Code and template injection": [94, 95, 96, 917, 1336],
  "Path traversal": [22, 23, 24, 29, 35, 36, 73],
  "Header injection": [113, 93, 644],
  "XML and XPath injection": [91, 643, 652],
  "XML external entities": [611, 776, 827],
  "Missing or wrong authorisation": [862, 284, 285, 425, 566, 639, 863],
  "Missing or wrong authentication": [287, 288, 290, 305, 306],
  "Excess privileges": [269, 250, 266],
  "Credentials in source": [798, 259, 321, 1392],
  "Secrets stored in the clear": [312, 256, 257, 313, 522],
  "Data sent in the clear": [319, 523],
  "Weak cryptography": [327, 326, 328, 759, 760, 916],
  "Weak randomness": [330, 331, 334, 335, 337, 338, 340],
  "Unchecked certificates": [295, 296, 297, 599],
  "Unchecked signatures": [347, 345],
  "Exposed data": [200, 201, 213, 359, 497],
  "Revealing error messages": [209, 210, 211, 550],
  "Debug mode": [489, 11, 215],
  "Observable differences": [203, 204, 208],
  "Missing rate limit": [307, 799],
  "Exhausted resources": [400, 770, 789],
  "Loose cross-origin rules": [942, 346],
  Races: [362, 366, 367],
  "Loose file permissions": [732, 276, 277],
  "Buffer overflows": [119, 120, 121, 122, 787],
  "Server-side request forgery": [918],
  "Cross-site request forgery": [352],
  "Open redirect": [601],
  "Unsafe deserialisation": [502],
};

const FAMILY_OF = new Map(
  Object.values(FAMILIES).flatMap((row) => row.map((number) => [`CWE-${number}`, `CWE-${row[0]}`])),
);

/** `CWE-79` for `CWE-80`. A weakness in no family stands for itself. */
export function familyOf(cwe: string): string {
  return FAMILY_OF.get(cwe) ?? cwe;
}

/** What its family is commonly called, if it has one. */
export function familyNameOf(cwe: string): string | undefined {
  return Object.entries(FAMILIES).find(([, row]) => `CWE-${row[0]}` === familyOf(cwe))?.[0];
}
