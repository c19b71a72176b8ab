# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: migrate
description: Makes one change to many files. It explores once, does one file as the pattern, and forks that for the rest.
read: [code, template, config, test, docs, data]
phases:
  - id: explore
    prompt: |
      This change is to be made to many files of the repository, one file at a time:

      <change>
      {{ vars.instruction }}
      </change>

      Many engineers will continue from this conversation, each with one file, and they will know only what you have
      read here. Change nothing yet. Read a few of the files in the map below, and what they will all need: the old
      and the new interface, any code that is in the new form already, and the project's conventions.

      Then write at most 300 words: the rule for the usual case, the cases that need care, and what must stay as it is.

      <map>
      {{ repo.map }}
      </map>

  - id: pattern
    fork: explore
    each: repo.files
    take: first
    edits: true
    prompt: |
      Now make the change to {{ item.path }}. The other files will follow your example, so do it as you want all of
      them done.

      Read the file, and edit it. Touch another file only where this one cannot work without that, and keep to the
      change: no tidying on the side. If the file does not need it, leave it alone. Then say in a sentence what you did.

  - id: rest
    fork: pattern
    each: repo.files
    take: rest
    edits: true
    prompt: |
      Now make the change to {{ item.path }}, in the same way as any file above. Others are doing the remaining files.

      Read the file, and edit it. Touch another file only where this one cannot work without that, and keep to the
      change. If the file does not need it, leave it alone. Then say in a sentence what you did.
