import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { vocabularyOf } from "../../src/analysis/plans.js";
import { valueAt } from "../../src/contracts/data.js";
import { readPlan } from "../../src/swarm/plan.js";
import { planJsonSchema } from "../../src/swarm/plan-file.js";
import { parseTemplate } from "../../src/swarm/template.js";

const vocabulary = vocabularyOf({ kind: "swarm", dir: ".", vars: { topic: "x" } }, new Map());
const read = (text) => readPlan(text, "plan.yaml", vocabulary);
/** A plan whose first phase is on line 3, and each other on the next. */
const phases = (...lines) => `version: 1\nphases:\n${lines.map((line) => `  - { ${line} }\n`).join("")}`;
const A = "id: a, prompt: go";

describe("a wrong plan is refused with its line", () => {
  test.each([
    [phases(A, "id: b, prompt: go, forc: a"), /:4: unknown key "forc". Did you mean "fork"/],
    [phases(A, "id: b, prompt: go, fork: c"), /:4: there is no phase "c"/],
    [phases(A, A), /:4: two phases are named "a"/],
    [phases("id: repo, prompt: go"), /:3: "repo" has its own meaning/],
    [phases('id: a, prompt: "{{ b }}"', "id: b, prompt: go, fork: a"), /:4: a cycle: a needs b needs a/],
    [phases('id: a, prompt: "{{ a.text }}"'), /:3: a cycle: a needs a/],
    [phases('id: a, prompt: "{{ repo.mpa }}"'), /:3: unknown reference "repo.mpa". Did you mean "map"/],
    [phases('id: a, prompt: "{{ item }}"'), /:3: "item" means nothing/],
    [phases('id: a, each: repo.files, prompt: "{{ item.txet }}"'), /:3: .* Did you mean "text"/],
    [phases('id: a, prompt: "{{ vars.other }}"'), /:3: .*--var other=/],
    [phases('id: a, prompt: "{{ constructor }}"'), /:3: unknown reference.*--var constructor=/],
    [phases("id: a, prompt: {{ repo.map }}"), /:3: .*Put it in quotes/],
    [`\`\`\`yaml\n${phases(A)}\`\`\`\n`, /:1: .*Remove the ``` lines/],
    [phases(A).replace(": ", ":\u00a0"), /:1: .*no-break space/],
    [`# Mine.\n${phases(A, A)}`.replaceAll("\n", "\r"), /:5: two phases are named "a"/],
    [phases('id: a, prompt: "{{ oops"'), /:3: cannot read "\{\{ oops"/],
    [phases(`${A}, output: findings`, "id: b, prompt: go, each: a.finding"), /:4: .* Did you mean "findings"/],
    [phases(A, "id: b, prompt: go, each: a"), /:4: "each" needs a list/],
    [phases(`${A}, each: repo.map`), /:3: "each" needs a list/],
    [phases(`${A}, each: repo.files`, "id: b, prompt: go, fork: a"), /:4: .* cannot be forked/],
    [phases(`${A}, output: finding`), /:3: unknown output "finding"/],
    [phases(`${A}, output: { type: strng }`), /:3: .*type: Expected one of object/],
    [phases(`${A}, output: { propertise: {} }`), /:3: .* Did you mean "properties"/],
    [phases(`${A}, output: { type: string, pattern: "(" }`), /:3: Invalid regular expression/],
    [phases(`${A}, output: { $ref: "#" }`), /holds itself/],
    [phases(`${A}, output: &self { items: *self }`), /holds itself/],
    [phases(`${A}, reserve: 0.6`, "id: b, prompt: go, reserve: 0.4"), /:4: the reserves must add up/],
    [`${phases(`${A}, tools: [grep]`)}tools: [ls]`, /:3: .* cannot use the tool "grep"/],
    [`${phases(A)}tools: [bash]`, /:4: Plans cannot use the tool "bash"/],
    [phases(A).replace("1", "2"), /:1: version/],
    ["version: 1\nphases:\n  - id: a\n    prompt: |\n      An item:\n      {{ item }}\n", /:6: "item" means nothing/],
  ])("%j", (text, complaint) => {
    expect(() => read(text)).toThrow(
      expect.objectContaining({ kind: "config", message: expect.stringMatching(complaint) }),
    );
  });
});

test("phases may be written in any order", () => {
  const plan = read(phases('id: c, prompt: "{{ b.results }} {{ topic }}"', "id: b, fork: a, prompt: go", A));
  expect(plan.phases.map(({ id }) => id)).toEqual(["a", "b", "c"]);
});

test("a schema enforces what it only implies", () => {
  const [{ output }] = read(phases(`${A}, output: { properties: { n: { type: integer } }, required: [n, m] }`)).phases;
  const answers = [{ n: 1, m: 1 }, { n: 1 }, { n: "1", m: 1 }, 7];
  expect(answers.map((answer) => output.schema.safeParse(answer).success)).toEqual([true, false, false, false]);
});

test("the schema for editors is current, and takes the plans that ship", async () => {
  await expect(`${JSON.stringify(planJsonSchema(), null, 2)}\n`).toMatchFileSnapshot("../../schemas/plan.schema.json");
  const fits = new Ajv({ strict: false }).compile(planJsonSchema());
  for (const file of ["plans/analyze", "plans/audit", "plans/review", "examples/plans/authz"]) {
    const text = readFileSync(`${file}.yaml`, "utf8");
    expect([fits(parse(text)), read(text).name]).toEqual([true, file.split("/").at(-1)]);
  }
  expect(fits(parse(phases(`${A}, forc: a`)))).toBe(false);
});

describe("templates", () => {
  const seeded = { seed: 4, numRuns: 1000 };
  const noise = fc.string({ unit: fc.constantFrom("{{", "}}", "{", "}", '"', ".", " ", "\n", "a", "é", "$&", "😀") });

  test("any text parses, or is refused with the cure", () => {
    fc.assert(
      fc.property(noise, (text) => {
        let parts: unknown;
        try {
          parts = parseTemplate(text);
        } catch (error) {
          return text.includes("{{") && error.message.includes("for the braces themselves");
        }
        return text.includes("{{") || parts.join("") === text;
      }),
      seeded,
    );
  });

  test("escaped text and references come back as they were written", () => {
    const path = fc.array(fc.stringMatching(/^[\w-]{1,5}$/), { minLength: 1, maxLength: 3 });
    fc.assert(
      fc.property(fc.array(fc.oneof(noise, path)), (parts) => {
        const written = parts.map((part) =>
          typeof part === "string" ? part.replaceAll("{", '{{ "{" }}') : `{{ ${part.join(".")}}}`,
        );
        const flat = (list) => list.map((part) => (typeof part === "string" ? part : `<${part}>`)).join("");
        return flat(parseTemplate(written.join(""))) === flat(parts);
      }),
      seeded,
    );
  });

  test("a path reaches no prototype", () => {
    expect(valueAt({ a: {} }, ["a", "constructor"])).toBeUndefined();
  });
});
