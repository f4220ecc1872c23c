flow: Short
description: Sorts a ticket into a queue and drafts a reply, with a short prompt.
nodes:
  main:
    type: start
    label: Main
    input: [{name: text, dataType: string, isRequired: true}]
    next: sort
  sort:
    type: agent
    model: gpt-6-luna
    prompts:
      - role: system
        content: Sort the ticket into a queue, and write a short reply.
      - {role: user, content: "{{ dictionary.text }}"}
    extract:
      - {name: queue, isRequired: true, enumValues: [billing, technical, account]}
      - {name: reply, dataType: string, isRequired: true}
    next: done
  done: {type: end, return: {queue: "{ queue }", reply: "{ reply }"}}
