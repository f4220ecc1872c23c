message: Order A-7 never came. Please refund it.
mocks:
  help:
    - toolCalls: [{name: refund, args: {id: A-7, amount: 12}}]
    - result: That is all.
  refund: {result: Refunded.}
cases:
  - name: a refund waits for the supervisor, and is then paid once
    turns:
      - expect:
          findings: []
          pending: [{to: supervisor, data: {tool: refund, args: {id: A-7, amount: 12}}}]
      - answer: "yes"
        to: supervisor
        expect:
          requests: [{kind: tool, payload: {name: refund, args: {id: A-7, amount: 12}}}, {kind: model}]
          output: [That is all.]

  - name: a declined refund is not paid
    turns:
      - expect: {status: waiting}
      - answer: {approved: false, reason: The order was delivered.}
        expect:
          requests: [{kind: model}]

  - name: after a handoff, billing gets the next message too
    mocks:
      help: {toolCalls: [{name: Billing-Main}]}
      clerk: [{result: This is billing.}, {result: It is in your account.}]
    turns:
      - expect: {output: [This is billing.]}
      - message: Where is my invoice?
        expect: {requests: [{node: clerk}], output: [It is in your account.]}

  - name: the second model answers when the first is down
    mocks:
      help: [{error: overloaded}, {result: "How can I help?"}]
    expect:
      requests: [payload: {model: claude-haiku-4-5}, payload: {model: gpt-5-mini}]
      output: ["How can I help?"]

  - name: after 20 turns, a summary replaces the older ones
    mocks:
      help: {result: Go on.}
      help.summary: {result: The customer asked about order A-7.}
    turns: [
      &more {message: Tell me more.}, *more, *more, *more, *more, *more, *more, *more, *more, *more,
      *more, *more, *more, *more, *more, *more, *more, *more, *more, *more,
      {message: What did I ask?, expect: {requests: [{node: help}, {node: help}], output: [Go on.]}},
      ]
