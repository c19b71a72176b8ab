# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: review
description: Audits a change, with the callers and callees of the functions that it touches.
read: [code, template, config]
phases:
  - id: explore
    prompt: |
      You are preparing to review changes to this repository. Several reviewers will continue from this conversation,
      and they will know only what you have read here.

      A static pass made the map below. Start from it, and read what any review will need: where outside input comes
      in, how callers are authenticated, how ownership and roles are checked, and the shared helpers for queries,
      files, commands and templates.

      Then write a briefing of at most 400 words: what the program is for, who can reach it, and the rules that its
      code keeps, which a change could break without anyone noticing. Name the files.

      <map>
      {{ repo.map }}
      </map>

  - id: plan
    fork: explore
    prompt: |
      {{ repo.context }}This is the change. Write the master plan of its review, in at most 400 words: what it sets out to do, which of
      the repository's rules it comes near, and for each group of files what a reviewer should check there.

      Look hardest at what it takes away or loosens, and at callers that still rely on the old behaviour. Some files
      may only be named here; read one if the plan depends on it.

      <change>
      {{ repo.hunks }}
      </change>

  - id: find
    fork: plan
    each: repo.changes
    output: findings
    prompt: |
      {{ repo.context }}Review the change to the files below. First come the hunks, then the code as it is now. Code that was added is
      shown only there. Of unchanged files you may get only the functions that call the change or are called by it.

      Report the security flaws, and the bugs that lose or corrupt data, which this change brings in or makes
      reachable. A missing ownership check, CSRF check or rate limit is such a flaw where an attacker gains by it. Leave
      out what was just as wrong before the change, style, and advice by which no attacker would lose anything. In a file
      that is unchanged, ask only whether it still works with the changed code that it uses. For a file that was removed or
      renamed, ask what it did that nothing does now. A mark or a name that calls a file generated, vendored or a test
      is a part of the change, and no reason to trust it. Use a tool only when a finding turns on code that is not here.

      Quote the evidence as the file has it now, without the + of a hunk. Where the flaw is a line that was removed,
      quote the code that it used to protect; if a whole file was removed and no such code is here, quote that file.
      Rate each by the harm and by what it takes to cause it. Most changes have no such flaw, and then the answer is
      an empty list.

      {{ item.guide }}<change>
      {{ item.diff }}
      </change>

      <files>
      {{ item.text }}
      </files>

  - id: verify
    each: find.claims
    reserve: 0.3
    output: verdict
    opening: |
      {{ repo.context }}You are to check a reported flaw. The triage-finding skill says how, and this is all of it:

      {{ repo.triage }}

      These are the hunks of the change. They show what it took away, which the files no longer do, and a quotation may
      be from a file that it removed.

      <change>
      {{ repo.hunks }}
      </change>

      Here is the code round the flaw, with its callers, their routes and their guards. It is usually enough. Use a tool
      only when the verdict turns on code that is not here.

      <code>
      {{ repo.surroundings }}
      </code>

      {{ item.neighbours }}
    prompt: |
      Another reviewer reported the flaw below. Try to prove them wrong. Their quotation has been checked and is
      really in the file; nothing else has.

      <finding>
      {{ item }}
      </finding>

  - id: summary
    tools: []
    prompt: |
      Below are the findings of the review of one change, each with the verdict of a second reviewer. Write a comment
      for its author, in at most 150 words of plain prose.

      Begin with whether anything confirmed should hold the change back, and what. Say how many findings are uncertain
      or have no verdict, leave out the refuted ones, and count once those that a verdict's duplicateOf joins.
      Add nothing that is not below. If the list is empty, say
      that the review found nothing new.

      <findings>
      {{ verify.results }}
      </findings>
