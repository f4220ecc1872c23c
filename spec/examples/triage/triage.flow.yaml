flow: Triage
description: Sorts a customer's message into a queue, and tells them when to expect an answer.
variables:
  - {name: plan, dataType: string, enumValues: [free, pro], defaultValue: free}
const:
  hours: {billing: 24, technical: 8, general: 48}
nodes:
  main:
    type: start
    label: Main
    next: classify

  classify:
    type: agent
    provider: openai
    model: gpt-6-luna
    effort: none
    maxTokens: 200
    history: read # the customer's message is the transcript's first turn
    prompts:
      - role: system
        content: You sort messages for the support desk of a file-sharing service. Classify the customer's message.
    extract:
      - name: topic
        dataType: string
        isRequired: true
        enumValues: [billing, bug, other]
        extractionPrompt: billing for charges and refunds, bug for anything that is broken
      - name: blocked
        dataType: boolean
        defaultValue: false
        extractionPrompt: Whether the customer cannot work at all
    retry: {attempts: 2}
    next: route
    onError: unsorted

  route:
    type: switch
    cases:
      - {when: "{{ topic == 'billing' }}", next: billing}
      - {when: "{{ topic == 'bug' }}", next: technical}
    next: general

  billing:
    type: jumpFlow
    flowName: Triage-Open
    args: {queue: billing}
  technical:
    type: jumpFlow
    flowName: Triage-Open
    args: {queue: technical, urgent: "{ blocked and plan == 'pro' }"}
  general:
    type: jumpFlow
    flowName: Triage-Open
    args: {queue: general}

  # The customer still gets a ticket when the model fails.
  unsorted:
    type: jumpFlow
    flowName: Triage-Open
    args: {queue: general, note: "Not sorted: {{ exc.type }}"}

  open:
    type: start
    label: Open
    params:
      - {name: queue, dataType: string, isRequired: true, enumValues: [billing, technical, general]}
      - {name: urgent, dataType: boolean, defaultValue: false}
      - {name: note, dataType: string}
    next: promise
  promise:
    type: say
    text: Our {{ queue }} team will answer within {{ 2 if urgent else const.hours[queue] }} hours.
    next: ticket
  ticket:
    type: end
    return:
      queue: "{ queue }"
      urgent: "{ urgent }"
      note: "{ note }"
      opened: "{ current_date }"
      text: "{ sys.query }"
