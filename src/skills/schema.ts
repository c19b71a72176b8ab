// What SKILL.md's front matter and a manifest may hold. Keys that Troupe does not know are kept.
import { isAbsolute } from "node:path";
import { z } from "zod";

const MAX_NAME_LENGTH = 64;
export const MAX_DESCRIPTION_LENGTH = 1024;

/** YAML reads a key with nothing after it as null. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => value ?? undefined);

const scalar = z.union([z.string(), z.number()], "Expected text").transform((value) => String(value).trim());

/** A YAML list, or one line with commas. */
const listOf = (item: z.ZodType<string>) =>
  z.preprocess(
    (value) => (typeof value === "string" ? value.split(/[,，]/) : value),
    z.array(item).transform((items) => items.filter(Boolean)),
  );
const list = listOf(scalar);

/** `{ path }` stands for all the tools in a Python file. */
const toolEntry = z.union(
  [scalar, z.object({ path: z.string() }).transform(({ path }) => path)],
  "Expected a tool's name",
);

/** The specification makes every value in `metadata` a string. */
const flag = z.union([z.boolean(), z.stringbool()], "Expected true or false");

/** The format has no "_" or ":", but OLAV's skills and those of plugins do. They load, with a warning. */
export const nameSchema = scalar.pipe(
  z
    .string()
    .max(MAX_NAME_LENGTH, `A name has at most ${MAX_NAME_LENGTH} characters`)
    .regex(/^[a-z0-9_-]+(:[a-z0-9_-]+)*$/, 'A name has only lower-case letters, digits and "-"'),
);

const scriptSchema = z.looseObject({
  name: optional(scalar),
  file: z
    .string()
    .min(1)
    .refine(
      (file) => !isAbsolute(file) && !file.split(/[\\/]/).includes(".."),
      "It points outside the skill's scripts/",
    ),
  description: optional(scalar),
  argv: optional(flag),
});

const requirement = z.string().regex(/^\s*[^\s-].*$/, "Expected a package, not an option of pip");
const requirements = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(requirement));

export const manifestSchema = z.looseObject({
  name: optional(nameSchema),
  description: optional(scalar),
  version: optional(scalar),
  route_keywords: optional(list),
  requires_packages: optional(requirements),
  requires: z
    .looseObject({ packages: optional(requirements) })
    .optional()
    .catch(undefined),
  inject_into_core: optional(z.looseObject({ tools: optional(list), description: optional(scalar) })),
});

export const frontMatterSchema = manifestSchema.extend({
  tools: optional(listOf(toolEntry)),
  scripts: optional(
    z.array(z.preprocess((entry) => (typeof entry === "string" ? { file: entry } : entry), scriptSchema)),
  ),
  metadata: optional(z.looseObject({ rubric_middleware: optional(flag), enable_todo_list: optional(flag) })),
  "disable-model-invocation": optional(flag),
});

export type FrontMatter = z.output<typeof frontMatterSchema>;
export type Manifest = z.output<typeof manifestSchema>;
