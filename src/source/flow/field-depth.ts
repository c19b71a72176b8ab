/** How deep in records and objects input is told apart by field. */
export const MAX_FIELD_DEPTH = 4;

const VISITS_PER_FILE = 100_000;
const VISITS_PER_VALUE = 10;

/** Files are followed one at a time and with no await, so one count serves the thread. */
let visitsLeft = Number.POSITIVE_INFINITY;

/**
 * Whether a walk over `visits` values goes on into the fields at this depth. Objects that hold each other can have
 * billions of paths, so a file that has used up its allowance is followed on without its fields.
 */
export function entersFields(depth: number, visits: number = 1): boolean {
  visitsLeft -= visits;
  return visitsLeft > 0 && depth < MAX_FIELD_DEPTH;
}

/** Runs `walk` with the allowance of a file that has so many values. */
export function withAllowance<T>(values: number, walk: () => T): { result: T; usedUp: boolean } {
  visitsLeft = VISITS_PER_FILE + VISITS_PER_VALUE * values;
  try {
    const result = walk();
    return { result, usedUp: visitsLeft <= 0 };
  } finally {
    visitsLeft = Number.POSITIVE_INFINITY;
  }
}
