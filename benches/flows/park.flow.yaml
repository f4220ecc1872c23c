flow: Park
description: Waits for a model.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: customer, dataType: object}
      - {name: subject, dataType: string}
    next: answer
  answer:
    type: agent
    provider: openai
    model: gpt-4.1-mini
    history: false
    prompts:
      - role: user
        content: Answer ${dictionary.customer.name} about ${dictionary.subject}.
    assignTo: dictionary.answer
