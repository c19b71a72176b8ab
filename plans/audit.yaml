# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: audit
description: Reads the application for security flaws, and has each finding challenged by a reviewer who has seen nothing else.
read: [code, template, config]
phases:
  - id: explore
    skip_if: one_shard
    prompt: |
      You are preparing a security audit of this repository. Many reviewers will continue from this conversation, each
      with a few files, and they will know only what you have read here.

      A static pass made the map below. Start from it, and read what they will all need: where requests and other
      outside input come in, how callers are authenticated, how ownership and roles are checked, and the shared
      helpers for queries, files, commands, templates and outgoing requests. Do not hunt for flaws yet.

      Then write a briefing of at most 500 words: what the program is for, who can reach it and how far each of them
      is trusted, what is worth protecting, and which protections apply everywhere by default. Name the files. End
      with what you did not get to.

      <map>
      {{ repo.map }}
      </map>

  - id: plan
    fork: explore
    skip_if: one_shard
    prompt: |
      {{ repo.context }}Write the master plan of this audit: what to look for, and where. At most 600 words.

      For each area of the repository, by folder, give the two or three kinds of flaw that its job makes likely, and
      what correct code looks like there, so that a reviewer will notice the place that departs from it. "Every handler
      under api/orders must load the order through ownedBy()" is useful; "check for injection" is not.

      Then list what looks alarming in this repository but is safe, and why, so that nobody reports it.

  - id: find
    fork: plan
    each: repo.shards
    output: findings
    prompt: |
      {{ repo.context }}Audit the files below, from {{ item.folder }}. Nobody else will read them. Follow any plan that was made above,
      but report every real flaw, planned for or not.

      A flaw has someone who can trigger it, input that they control, and something that they gain. Look as hard for
      what is missing as for what is wrong: the handler without the check that its neighbours have. A missing
      ownership check, CSRF check or rate limit is a flaw where it matters: on another user's record, on a change of state
      that a cookie authorises, on a login, a reset or a one-time code. Use a tool only when a finding turns on code that
      is not here. Leave out style, code that only tests run, and advice by which no attacker would lose anything.

      Report each flaw once, at the line where it should be fixed. Rate it by what the attacker gains and what they
      need first: critical for running code or taking any account with no login, high for other people's data or
      rights, medium where the harm is narrow or the conditions unusual, low for the rest. Most files have no flaw,
      and then the answer is an empty list.

      {{ item.guide }}<files>
      {{ item.text }}
      </files>

  - id: verify
    each: find.claims
    reserve: 0.3
    output: verdict
    opening: |
      {{ repo.context }}You are to check a reported flaw. The triage-finding skill says how, and this is all of it:

      {{ repo.triage }}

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
      Below are the findings of a security audit, each with the verdict of a second reviewer. Sum them up for the
      repository's maintainers, in at most 250 words of plain prose.

      Begin with what they should fix first, and why. Where several confirmed findings have one cause, name the cause
      once. Say how many are uncertain or have no verdict, which does not clear them, and leave out the refuted ones.
      A finding whose verdict has duplicateOf is the same flaw as the one with that fingerprint, so count them once.
      Add nothing that is not below. If the list is empty, say that nothing new was found, which is not to say that
      the code is safe.

      <findings>
      {{ verify.results }}
      </findings>
