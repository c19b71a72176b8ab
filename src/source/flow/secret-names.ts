const PASSWORD = /(^|_)(password|passwd|pwd|pw|passphrase|pass)\d?$/;
const SECRET =
  /(^|_)(secret|apikey|(secret(_[a-z]+)?|api|private|signing|encryption|access|auth|hmac|jwt|app|master|session|crypto?|aes)_key|(api|auth|access|bearer|bot|secret|refresh|admin)_token)(_(hmac|base|value|\d+))*$/;
const TOKEN =
  /(^|_)(token|secret|password|passwd|otp|nonce|salt|apikey|keygen|(api|secret|session|access|auth)_key|session_?id|(reset|verification|confirmation|auth|invite)_code)$/;
/** What is written where a secret will go, or in place of one. */
const PLACEHOLDER =
  /^[x*.#?_-]+$|^[<[{%$].*[>\]}s]$|\$\{|\{\{|\.\.\.|^(your|my|enter|insert)[-_ ]|(^|[-_ ])(here|example|placeholder|dummy|redacted|x{4,})([-_ ]|$)|^(none|null|undefined|true|false|string|required|optional|hidden|text)$/i;

/** Under these names only a literal that looks random is a secret. */
const MAY_BE_SECRET = /(^|_)(key|token)$/;
const NOT_SECRET = /(^|_)(public|pub|publishable|site|cache|client|idempotency|storage|page|search|example|sample)_/;
/** At least twenty characters of base64, in which a digit follows a letter at least four times. */
const RANDOM = /^(?=((?:(?![A-Za-z]\d).)*[A-Za-z]\d){4})[\w+/=-]{20,}$/;
const MAX_RANDOM_LENGTH = 200;

/** `dbPassword`, `DB-PASSWORD` and `db.password` are all `db_password`. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .toLowerCase();
}

/** Most names are none of these, and this says so quickly. */
const WORTH_A_LOOK = /pass|pw|secret|key|token|otp|nonce|salt|session|code/i;

export function isPasswordName(name: string): boolean {
  return WORTH_A_LOOK.test(name) && PASSWORD.test(wordsOf(name).replace(/_(hash|hashed|digest)$/, ""));
}

export function isSecretName(name: string): boolean {
  if (!WORTH_A_LOOK.test(name)) return false;
  const words = wordsOf(name);
  return PASSWORD.test(words) || SECRET.test(words);
}

/** Such as `STRIPE_KEY = "rk_9f8e7d6c5b4a39281706"`. A bare `key` is as often an entry's, so it does not count. */
export function isRandomKey(name: string, text: string): boolean {
  if (!WORTH_A_LOOK.test(name) || text.length > MAX_RANDOM_LENGTH) return false;
  const words = wordsOf(name);
  return words !== "key" && MAY_BE_SECRET.test(words) && !NOT_SECRET.test(words) && RANDOM.test(text);
}

/** Whether a value of this name must be hard to guess. */
export function isTokenName(name: string): boolean {
  return WORTH_A_LOOK.test(name) && TOKEN.test(wordsOf(name));
}

/** False for what code also keeps under such a name: labels, messages, paths, and the names of fields and variables. */
export function isSecretLiteral(text: string | undefined, name: string): boolean {
  if (text === undefined || text.length < 3 || PLACEHOLDER.test(text)) return false;
  // A small number, a path, an address, or text outside ASCII.
  if (/^\d{1,4}$|^\.{0,2}\/|^\w+:\/\/|[^\x20-\x7e]/.test(text)) return false;
  // A sentence is a message, though a signing secret may be one, such as `keyboard cat`.
  if (/^[A-Za-z][a-z']*( [A-Za-z']+)+[.!?:]?$/.test(text) && !/secret/i.test(name)) return false;
  // A word with a full stop is a message, and `app.session` names a key in some store.
  if (/^[A-Z][a-z]+\.$|^[a-z]+(\.[a-z_-]+)+$/.test(text)) return false;
  // A route's target, such as `login#create`, and a CSS selector.
  if (/^[a-z_/]+#[a-z_]+$|^[.#][a-z]+(-[a-z]+)+$/.test(text)) return false;
  if (name === "") return true;
  // In `PASSWORD_KEY = "user_password"` and `secret = "APP_SECRET"`, the text names a field or a variable.
  const words = wordsOf(text);
  const own = wordsOf(name);
  const isIdentifier = /^[A-Za-z]+([-_.:][A-Za-z]+)+$|^[a-z]+([A-Z][a-z]+)+$/.test(text);
  const namesItself =
    words === own || (isIdentifier && (words.endsWith(own) || own.endsWith(words) || isPasswordName(text)));
  return !namesItself && !/^[A-Z]+(_[A-Z]+)+$|^[A-Z]{3,4}$/.test(text);
}
