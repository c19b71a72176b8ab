# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: fix
description: Makes the smallest patch for each finding, and has it challenged by a reviewer who has seen nothing else.
read: [code, template, config]
phases:
  - id: fix
    each: repo.findings
    edits: true
    prompt: |
      Mend the security flaw below, with the smallest change that removes its cause. Whatever is legitimate must go on
      working. Use what the project already has for the purpose, add no dependency, and leave everything else alone,
      other flaws included. Do not hide the flaw from a scanner, and do not change a test to make it pass.

      Then say in a sentence what you changed. If it cannot be mended here, change nothing and say why.

      <finding>
      {{ item }}
      </finding>

      Here is the code round it, with its callers, their routes and their guards. The line numbers are no part of it.

      <code>
      {{ repo.surroundings }}
      </code>

  - id: verify
    each: fix.patches
    reserve: 0.3
    output:
      type: object
      properties:
        reason: { type: string, description: "What now stops the attack, or how it or the patch still does harm." }
        fixed: { type: boolean }
      required: [reason, fixed]
    prompt: |
      Someone says that the patch below mends this flaw. Try to prove them wrong. The files that you can read hold the
      patch already.

      It is fixed only if the attack fails on every path to that code, in any spelling of the input, if legitimate use
      still works, and if the patch does nothing else. If you cannot tell, it is not fixed.

      <flaw>
      {{ item.item }}
      </flaw>

      <patch>
      {{ item.patch }}
      </patch>
