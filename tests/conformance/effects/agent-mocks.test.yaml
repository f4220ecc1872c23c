description: Each kind of request that an agent makes has mocks under keys of its own.
files:
  Shop.flow.yaml: |
    nodes:
      start: {type: start, label: Main, next: help}
      help:
        type: agent
        prompts: [{role: system, content: Help.}]
        history: {maxTurns: 2, summarize: true}
        tools: [{tool: find}, {tool: help}, {tool: summary}, {tool: kb/*}, {tool: refund, approve: boss}]
cases:
  - name: a tool's most specific key wins
    message: Hi
    mocks:
      help: [{toolCalls: [{name: find}, {name: kb/search}, {name: kb/read}]}, {result: Done.}]
      find: {result: general}
      Shop.help.find: {result: specific}
      kb/search: {result: named}
      kb/*: {result: any}
    expect:
      requests:
        - {kind: model}
        - {kind: tool, node: help, payload: {name: find}}
        - {kind: tool}
        - {kind: tool}
        - payload: {messages: {$contains: [{$contains: {content: specific}}, {$contains: {content: named}}, {$contains: {content: any}}]}}

  - name: a tool that has the node's name does not take the model's answers
    message: Hi
    mocks:
      help: [{toolCalls: [{name: help}]}, {result: Done.}]
    expect:
      error: {message: {$contains: "there is no mock for `help.help`"}}

  - name: a tool named summary does not take the summary's answers
    message: Hi
    mocks:
      help: [{toolCalls: [{name: summary}]}, {result: Done.}]
      help.summary: {error: This is for the summary.}
      help.tool.summary: {result: Short.}
    expect:
      requests: [{kind: model}, {kind: tool}, {payload: {messages: {$contains: [{$contains: {content: Short.}}]}}}]

  - name: an approval without a mock waits
    mocks:
      help: [{toolCalls: [{name: refund}]}, {result: Done.}]
      refund: {result: refunded}
    turns:
      - {message: Hi, expect: {pending: [{node: help, to: boss}]}}
      - {answer: "yes", to: help, expect: {output: [Done.], requests: [{kind: tool}, {kind: model}]}}

  - name: the approval of one tool wins over that of the node
    message: Hi
    mocks:
      help: [{toolCalls: [{name: refund}]}, {result: Done.}]
      help.approve: {result: "yes"}
      refund.approve: {result: {approved: false, reason: Too late.}}
    expect:
      requests: [{kind: model}, {kind: ask}, {kind: model}]

  - name: a summary does not take the model's answers
    mocks:
      help: [{result: One.}, {result: Two.}, {result: Three.}]
      help.summary: {result: They counted.}
    turns:
      - message: Count
      - message: Go on
      - {message: Go on, expect: {output: [Three.], requests: [{payload: {summary: true}}, {kind: model}]}}
