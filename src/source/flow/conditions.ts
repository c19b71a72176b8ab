import { type CallExpr, type Expr, isKind } from "../syntax/ir.js";

/** What a condition says of a variable or a member: that the call `by` accepted it, or else that it is a fixed value. */
export interface Check {
  subject: Expr;
  by?: CallExpr;
}

const NOTHING = /^(null|undefined|false)$/i;
const HOST = /^(netloc|host|hostname|origin)$/i;

/** What is known where `test` came out as `outcome`. */
export function checksIn(test: Expr, outcome: boolean): Check[] {
  if (isKind(test, "call")) return outcome ? subjectsOf(test).map((subject) => ({ subject, by: test })) : [];
  if (isKind(test, "set")) return checksIn(test.value, outcome);
  if (isKind(test, "fallback")) return outcome ? common(test.options, true) : all(test.options, false);
  if (isKind(test, "member")) return outcome ? [] : hostChecksIn(test);
  if (!isKind(test, "operation")) return [];
  const { operator, operands } = test;
  const [left = null, right = null] = operands;
  if (operator === "!") return checksIn(left, !outcome);
  if (operator === "&&") return outcome ? all(operands, true) : common(operands, false);
  if (operator === "in" || operator === "not in") {
    if (outcome !== (operator === "in")) return [];
    return isPlace(left) ? [{ subject: left }] : hostChecksIn(left);
  }
  if (operator !== "==" && operator !== "!=") return [];
  const equal = outcome === (operator === "==");
  if (isKind(right, "name") && NOTHING.test(right.name)) return checksIn(left, !equal);
  if (equal && typeof right === "string" && isPlace(left)) return [{ subject: left }];
  if (equal && typeof left === "string" && isPlace(right)) return [{ subject: right }];
  return equal ? operands.flatMap(hostChecksIn) : [];
}

/** An address is checked where its host is known, as after `urlsplit(next).netloc == ""`. */
function hostChecksIn(expr: Expr): Check[] {
  const isHost = isKind(expr, "member") && typeof expr.key === "string" && HOST.test(expr.key);
  return isHost && isKind(expr.of, "call") ? checksIn(expr.of, true) : [];
}

function all(tests: Expr[], outcome: boolean): Check[] {
  return tests.flatMap((test) => checksIn(test, outcome));
}

/** Only one of the tests need have come out so: a subject is checked if each of them checks it. */
function common(tests: Expr[], outcome: boolean): Check[] {
  const [first = [], ...others] = tests.map((test) => checksIn(test, outcome));
  const spelled = (check: Check): string => JSON.stringify(check.subject);
  return first.filter((check) => others.every((checks) => checks.some((other) => spelled(other) === spelled(check))));
}

/** The receiver and the arguments, also through a conversion such as `resolve(path).startsWith(root)`. */
function subjectsOf(call: CallExpr): Expr[] {
  const receiver = isKind(call.callee, "member") ? [call.callee.of] : [];
  const named = (call.named ?? []).map(([, value]) => value);
  return [...receiver, ...call.args, ...named].flatMap((part) => {
    if (isKind(part, "call")) return subjectsOf(part);
    return isPlace(part) ? [part] : [];
  });
}

function isPlace(expr: Expr): boolean {
  return isKind(expr, "name") || (isKind(expr, "member") && typeof expr.key === "string" && isPlace(expr.of));
}
