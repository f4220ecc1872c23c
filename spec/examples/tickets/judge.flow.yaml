flow: Judge
description: Asks a model whether a reply helps the customer.
nodes:
  main:
    type: start
    label: Main
    params: [{name: row, isRequired: true}, {name: outcome, isRequired: true}]
    next: judge
  judge:
    type: agent
    model: gpt-6-luna
    prompts:
      - {role: system, content: Does the reply tell the customer what happens next? Give your reason first.}
      - {role: user, content: "Ticket: {{ row.text }}\nReply: {{ outcome.result.reply }}"}
    extract:
      - {name: reason, dataType: string, isRequired: true}
      - {name: helpful, dataType: boolean, isRequired: true}
    next: done
  done: {type: end, return: {helpful: "{ helpful }", reason: "{ reason }"}}
