import type { Flaw } from "../contracts/flaws.js";
import type { Severity } from "./result.js";

interface FlawWords {
  name: string;
  cwe: number;
  severity: Severity;
  /** What an attacker gains, as a sentence. */
  harm: string;
  remediation: string;
}

/** How a report speaks of each kind of lead. */
export const FLAW_WORDS: Record<Flaw, FlawWords> = {
  sql: {
    name: "SQL injection",
    cwe: 89,
    severity: "high",
    harm: "Whoever sends it can change the query, and so read or change other data.",
    remediation: "Pass the value as a bound parameter, and choose names of columns and tables from a fixed list.",
  },
  nosql: {
    name: "NoSQL injection",
    cwe: 943,
    severity: "high",
    harm: "Whoever sends it can put operators or code into the query, and so match documents that were not meant.",
    remediation: "Convert the value to a string or a number before it goes into the query, and do not use $where.",
  },
  ldap: {
    name: "LDAP injection",
    cwe: 90,
    severity: "high",
    harm: "Whoever sends it can change the search filter, and so match entries that were not meant.",
    remediation: "Pass the value as an argument of the filter, or escape it with the directory library.",
  },
  xpath: {
    name: "XPath injection",
    cwe: 643,
    severity: "high",
    harm: "Whoever sends it can change the expression, and so read other parts of the document.",
    remediation: "Keep the expression fixed, and pass the value as one of its variables.",
  },
  command: {
    name: "Command injection",
    cwe: 78,
    severity: "critical",
    harm: "Whoever sends it can run commands on the server.",
    remediation: "Start a fixed program without a shell, and pass the value as one argument.",
  },
  code: {
    name: "Code injection",
    cwe: 94,
    severity: "critical",
    harm: "Whoever sends it can run code in the application.",
    remediation: "Parse the value as data, or choose what to run from a fixed list.",
  },
  template: {
    name: "Template injection",
    cwe: 1336,
    severity: "critical",
    harm: "Whoever sends it writes part of a template, and templates can run code.",
    remediation: "Keep the template fixed, and pass the value as one of its variables.",
  },
  path: {
    name: "Path traversal",
    cwe: 22,
    severity: "high",
    harm: "Whoever sends it can name files outside the folder that was meant.",
    remediation: "Keep only the file's name, or resolve the path and check that it is inside the folder.",
  },
  ssrf: {
    name: "Server-side request forgery",
    cwe: 918,
    severity: "high",
    harm: "Whoever sends it can make the server call addresses that only it can reach.",
    remediation: "Allow only known hosts, and do not follow redirects to others.",
  },
  redirect: {
    name: "Open redirect",
    cwe: 601,
    severity: "medium",
    harm: "A link to this site can send its users on to any other.",
    remediation: "Allow only paths of this site, or known hosts.",
  },
  deserialisation: {
    name: "Unsafe deserialisation",
    cwe: 502,
    severity: "critical",
    harm: "Whoever sends it chooses which objects are built, which can run code.",
    remediation: "Use a format that holds only data, such as JSON, or the library's safe loader.",
  },
  xxe: {
    name: "XML external entities",
    cwe: 611,
    severity: "high",
    harm: "If the parser resolves entities, whoever sends it can read the server's files.",
    remediation: "Turn off external entities and document types in the parser.",
  },
  xss: {
    name: "Cross-site scripting",
    cwe: 79,
    severity: "medium",
    harm: "Whoever supplies it can run scripts in the browsers of those who see the page.",
    remediation: "Let the template escape the value, or clean it with an HTML sanitiser.",
  },
  regex: {
    name: "Regular expression injection",
    cwe: 1333,
    severity: "medium",
    harm: "Whoever sends it can give a pattern that takes the server minutes to match.",
    remediation: "Escape the value before it goes into the pattern.",
  },
  assignment: {
    name: "Mass assignment",
    cwe: 915,
    severity: "medium",
    harm: "Whoever sends it chooses which fields are written, such as a role or an owner.",
    remediation: "Copy only the fields that the caller may set, by a fixed list or a schema.",
  },
  secret: {
    name: "Secret in source",
    cwe: 798,
    severity: "high",
    harm: "Anyone who can read the repository or its history has this key or password.",
    remediation: "Replace the secret, and read the new one from the environment or a secret store.",
  },
  debug: {
    name: "Debug mode",
    cwe: 489,
    severity: "medium",
    harm: "If this runs in production, errors show code and settings, and some debuggers run code for any visitor.",
    remediation: "Read the setting from the environment, with off as the default.",
  },
  tls: {
    name: "Certificate check turned off",
    cwe: 295,
    severity: "medium",
    harm: "Anyone on the network can pose as the other server.",
    remediation: "Turn the check on, and trust a private authority by its certificate if you need to.",
  },
  csrf: {
    name: "CSRF check turned off",
    cwe: 352,
    severity: "medium",
    harm: "Another site can make a signed-in user's browser send requests that change things.",
    remediation: "Turn the check on for everything that a session cookie gives access to.",
  },
  token: {
    name: "Token check turned off",
    cwe: 347,
    severity: "high",
    harm: "A forged or expired token is taken as valid.",
    remediation: "Verify the signature and the expiry, with a fixed list of algorithms.",
  },
  cookie: {
    name: "Cookie that scripts can read",
    cwe: 1004,
    severity: "low",
    harm: "Any script that gets into a page can take the cookie.",
    remediation: "Set HttpOnly and Secure on it.",
  },
  cors: {
    name: "Credentials allowed from any origin",
    cwe: 942,
    severity: "medium",
    harm: "Any site that a signed-in user visits can call this one as that user, and read the answers.",
    remediation: "List the origins that may send credentials.",
  },
  escaping: {
    name: "Template escaping turned off",
    cwe: 79,
    severity: "medium",
    harm: "Every value that a template writes can carry scripts into the page.",
    remediation: "Turn automatic escaping on.",
  },
  entities: {
    name: "XML external entities turned on",
    cwe: 611,
    severity: "high",
    harm: "A document that this parser reads can make it read the server's files.",
    remediation: "Leave external entities off.",
  },
  cipher: {
    name: "Weak cipher",
    cwe: 327,
    severity: "medium",
    harm: "What it encrypts can be read or changed without the key.",
    remediation: "Use AES-GCM or ChaCha20-Poly1305.",
  },
  hash: {
    name: "Weak password hash",
    cwe: 916,
    severity: "medium",
    harm: "The hash is so fast that most passwords can be recovered from a stolen table.",
    remediation: "Use Argon2, scrypt or bcrypt.",
  },
  random: {
    name: "Predictable token",
    cwe: 338,
    severity: "medium",
    harm: "This generator's next values can be worked out from earlier ones.",
    remediation: "Use the platform's cryptographic generator.",
  },
};
