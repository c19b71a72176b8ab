// Finds the message and the codes in a service's error, whatever its shape and however many gateways have wrapped it.
import { jsonOrText } from "./json.js";

const MAX_WRAPPERS = 3;

/** Where services put a name for the error. */
const CODE_PATHS = [
  ["type"],
  ["code"],
  ["status"],
  ["details", "error_code"],
  ["innererror", "code"],
  ["metadata", "error_type"],
];

export interface ErrorBody {
  message: string;
  codes: string[];
  /** The HTTP status that it names, as an error inside a stream may. */
  status: number | undefined;
  /** It has the form of a service's error, unlike a proxy's page. */
  structured: boolean;
}

/** The text or number at a path. It is read by hand, since zod would double the load time of every engine thread. */
function labelAt(body: unknown, ...path: string[]): string | undefined {
  const found = path.reduce((value, key) => Object(value)[key] as unknown, body);
  return typeof found === "string" || typeof found === "number" ? String(found) : undefined;
}

export function readErrorBody(body: unknown, depth: number = 0): ErrorBody {
  const envelope: unknown = Array.isArray(body) ? body[0] : body;
  const { error } = Object(envelope) as { error?: unknown };
  const detail = error && typeof error === "object" ? error : envelope;
  const message = typeof error === "string" ? error : (labelAt(detail, "message") ?? labelAt(detail, "Message"));
  const own: ErrorBody = {
    message: message ?? (typeof body === "string" ? body : JSON.stringify(body ?? "")),
    codes: CODE_PATHS.flatMap((path) => labelAt(detail, ...path) ?? []),
    status: Number(labelAt(detail, "code")) || undefined,
    structured: message !== undefined,
  };
  // OpenRouter says only "Provider returned error", and passes that provider's answer on beside it.
  const raw: unknown = Object(Object(detail).metadata).raw;
  if (!raw || depth >= MAX_WRAPPERS) return own;
  const cause = readErrorBody(typeof raw === "string" ? jsonOrText(raw) : raw, depth + 1);
  return { ...own, message: `${own.message}: ${cause.message}`, codes: [...own.codes, ...cause.codes] };
}
