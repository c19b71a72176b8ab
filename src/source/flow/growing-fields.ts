/** A record with fewer fields is simply copied. */
const MIN_SHARED_SIZE = 32;

/** The fields of a record, of which `Map` is one kind. */
export interface Fields<Value> extends Iterable<[string, Value]> {
  readonly size: number;
  get(key: string): Value | undefined;
  has(key: string): boolean;
  keys(): Iterable<string>;
  values(): Iterable<Value>;
}

/** `fields` with one more assignment. They themselves stay as they are. */
export function assigned<Value>(fields: Fields<Value> | undefined, key: string, value: Value): Fields<Value> {
  if (!fields || fields.size < MIN_SHARED_SIZE) return new Map(fields).set(key, value);
  const latest = fields instanceof GrowingFields && fields.isLatest ? fields : GrowingFields.from(fields);
  return latest.with(key, value);
}

interface Assignments<Value> {
  count: number;
  byKey: Map<string, { version: number; value: Value }[]>;
}

/**
 * A record as it was after some number of assignments. All its versions share one list of those, so a file that assigns
 * thousands of exports does not copy the record for each.
 */
class GrowingFields<Value> implements Fields<Value> {
  constructor(
    private readonly assignments: Assignments<Value>,
    private readonly version: number,
    readonly size: number,
  ) {}

  static from<Value>(fields: Fields<Value>): GrowingFields<Value> {
    const byKey = new Map([...fields].map(([key, value]) => [key, [{ version: 0, value }]]));
    return new GrowingFields({ count: 0, byKey }, 0, byKey.size);
  }

  get isLatest(): boolean {
    return this.version === this.assignments.count;
  }

  with(key: string, value: Value): GrowingFields<Value> {
    const { byKey } = this.assignments;
    const version = ++this.assignments.count;
    const history = byKey.get(key) ?? [];
    history.push({ version, value });
    byKey.set(key, history);
    return new GrowingFields(this.assignments, version, byKey.size);
  }

  get(key: string): Value | undefined {
    return this.assignments.byKey.get(key)?.findLast(({ version }) => version <= this.version)?.value;
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  *[Symbol.iterator](): Generator<[string, Value]> {
    for (const key of this.assignments.byKey.keys()) {
      const value = this.get(key);
      if (value !== undefined) yield [key, value];
    }
  }

  keys(): string[] {
    return [...this].map(([key]) => key);
  }

  values(): Value[] {
    return [...this].map(([, value]) => value);
  }
}
