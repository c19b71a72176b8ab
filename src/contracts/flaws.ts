/** The kinds of flaw that come of input reaching a call. */
export const FLOW_FLAWS = [
  "sql",
  "nosql",
  "command",
  "code",
  "template",
  "path",
  "ssrf",
  "redirect",
  "deserialisation",
  "xxe",
  "xss",
  "regex",
  "ldap",
  "xpath",
  "assignment",
] as const;

export type FlowFlaw = (typeof FLOW_FLAWS)[number];

/** The kinds of flaw that one place in the code settles. */
export type SettledFlaw =
  | "secret"
  | "debug"
  | "tls"
  | "csrf"
  | "token"
  | "cookie"
  | "cors"
  | "escaping"
  | "entities"
  | "cipher"
  | "hash"
  | "random";

export type Flaw = FlowFlaw | SettledFlaw;
