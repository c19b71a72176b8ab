# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: classify
phases:
  - id: classify
    each: inputs.tickets # troupe swarm classify.yaml --input tickets=FILE
    prompt: "Which team should answer this ticket?\n{{ item.text }}"
    output:
      type: object
      properties:
        team: { enum: [billing, repairs, other] }
        urgent: { type: boolean }
      required: [team, urgent]
    max_tokens: 200
