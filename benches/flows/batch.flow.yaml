flow: Batch
description: Asks a model about one ticket.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: ticket, dataType: string, isRequired: true}
    next: ask
  ask:
    type: agent
    model: stand-in
    say: false
    prompts:
      - {role: system, content: Summarise the ticket in one sentence.}
      - {role: user, content: "{{ dictionary.ticket }}"}
    next: done
  done: {type: end, return: "{ result }"}
