# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: analyze
description: Explores a repository once, then asks three questions of that one warm conversation.
read: [code, template, config]
phases:
  - id: explore
    prompt: |
      Learn how this repository works, well enough to answer questions about its routes, its authentication and its
      risks. Others will continue from this conversation, so whatever you read now they will not have to read again.

      A static pass made the map below. Start from it, and read the files that decide the most: where the program
      starts, where requests come in, what stands in front of the handlers, and where data is stored. Prefer one
      whole file that matters to ten that might.

      Then write a briefing of at most 400 words: what the program is for, how a request travels through it, who its
      callers are and how it tells them apart, and what it has that is worth protecting. Name the files. End with
      what you did not get to.

      <map>
      {{ repo.map }}
      </map>
      {{ repo.source }}

  - id: routes
    fork: explore
    output: routes
    prompt: |
      List the routes through which this program can be reached, with each one's full path, what it does and what a
      caller needs in order to use it. Cite the line that declares it.

      The map's routes come from syntax alone: add any that it missed, such as those built in a loop, and leave out
      any that are never mounted. If there are more than 80, give the 80 that matter most. A program that serves
      nothing has none.

  - id: auth
    fork: explore
    output: auth
    prompt: |
      Describe how this program decides who is calling and what they may do.

      - Schemes: each kind of credential that it accepts, cited at the line that checks it. Say how it is issued, where
        it travels and when it expires.
      - Login flows: the steps from no credential to a valid one, with sign-up, refresh and reset where they exist.
      - Gaps: places where a check that is made elsewhere is missing. Knowing who calls is not the same as checking
        that the record is theirs.

      Name the setting that holds a secret, and never its value.

  - id: risks
    fork: explore
    output: findings
    prompt: |
      {{ repo.context }}Report the gravest security flaws in this program, ten at most.

      A flaw has someone who can trigger it, input that they control, and something that they gain. Follow that input
      from where it enters to where it does harm, and read what lies between before you report it. A missing ownership check,
      CSRF check or rate limit is a flaw where an attacker gains by it. Leave out style, code that only tests run, and
      advice by which no attacker would lose anything. An empty list is better than a doubtful one.
