/** What a file is for. `data` is translations, fixtures and collections; an `asset` is a picture, a font or a style. */
const ROLES = ["code", "template", "config", "test", "docs", "data", "asset", "vendored", "generated"] as const;

export type Role = (typeof ROLES)[number];

/** The roles of the files that make up the application itself. */
export const APPLICATION_ROLES: readonly Role[] = ["code", "template", "config"];

/** What `--read` and a plan's `read:` take. */
export const READ_CHOICES = [...ROLES, "all"] as const;

export type ReadChoice = (typeof READ_CHOICES)[number];

export function rolesOf(choices: readonly ReadChoice[]): Role[] {
  return ROLES.filter((role) => choices.includes(role) || choices.includes("all"));
}
