flow: Detailed
description: Does the same as the flow Short, with a prompt that defines the queues.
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
        content: |
          Sort the ticket into a queue:
          - billing: charges, receipts, and what a plan includes
          - technical: anything that is broken, on whichever page
          - account: passwords, security, and the members of a team
          Then write a short reply that says what happens next.
      - {role: user, content: "{{ dictionary.text }}"}
    extract:
      - {name: queue, isRequired: true, enumValues: [billing, technical, account]}
      - {name: reply, dataType: string, isRequired: true}
    next: done
  done: {type: end, return: {queue: "{ queue }", reply: "{ reply }"}}
