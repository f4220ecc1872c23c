description: A model passes the conversation to another entry.
files:
  Desk.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: triage}
      triage: {type: agent, tools: [{tool: find}, {handoff: Desk-Billing}, {handoff: Desk-Sales}], next: bye}
      bye: {type: say, text: Bye}
      billing:
        type: start
        label: Billing
        description: Invoices.
        params: [{name: account, dataType: number, isRequired: true}]
        next: clerk
      clerk: {type: agent, prompts: [{role: system, content: "Account {{ account }}"}], next: done}
      done: {type: end, return: billed}
      sales: {type: start, label: Sales}
mocks:
  triage: [{toolCalls: [{name: Desk-Billing, args: {account: "7"}}]}, {result: Triage.}]
  clerk: {result: Billing.}
cases:
  - name: the run jumps with the transcript, and the next message starts there with the same arguments
    turns:
      - message: My invoice
        expect:
          nodes: [main, triage, billing, clerk, done]
          output: [Billing.]
          result: billed
          requests:
            - payload:
                tools:
                  - $contains: {name: Desk-Billing, description: {$contains: [Hands the conversation, Invoices.]}}
                  - $contains: {name: Desk-Sales}
            - payload:
                messages:
                  - {role: system, content: Account 7}
                  - {role: user, content: My invoice}
                  - $contains: {role: assistant}
                  - $contains: {role: tool, content: {$contains: handed to Desk-Billing}}
      - message: And another
        expect: &stays
          nodes: [billing, clerk, done]
          requests: [payload: {messages: {$contains: [{role: system, content: Account 7}]}}]
      - {message: And a third, expect: *stays}

  - name: naming an entry ends the handoff
    turns:
      - {message: My invoice}
      - {message: Hello, entry: Desk-Main, expect: {output: [Triage., Bye]}}
      - {message: Hello, expect: {output: [Triage., Bye]}}

  - name: the rest of the round runs, and the first handoff counts
    message: My invoice
    mocks:
      triage: {toolCalls: [{name: Desk-Billing, args: {account: 1}}, {name: Desk-Sales}, {name: find}]}
      find: {result: found}
    expect:
      requests:
        - {node: triage}
        - {kind: tool}
        - node: clerk
          payload:
            messages:
              $contains:
                - $contains: {content: "Ignored: the conversation has already been handed to Desk-Billing."}
                - $contains: {content: found}

  - name: wrong arguments go back to the model
    message: My invoice
    mocks:
      triage: [{toolCalls: [{name: Desk-Billing}]}, {match: ValidationError, result: "Which account?"}]
    expect: {output: ["Which account?", Bye]}

  - name: among agents that hand off to each other, the first entry is the default
    files:
      Desk.flow.yaml: |
        nodes:
          a: {type: start, label: A, next: triage}
          triage: {type: agent, tools: [{handoff: Desk-B}]}
          b: {type: start, label: B, next: clerk}
          clerk: {type: agent, tools: [{handoff: Desk-A}]}
    mocks:
      triage: [{result: A1}, {toolCalls: [{name: Desk-B}]}, {result: A2}, {result: A3}]
      clerk: [{result: B1}, {toolCalls: [{name: Desk-A}]}]
    turns:
      - {message: one, expect: {output: [A1]}}
      - {message: two, expect: {output: [B1]}}
      - {message: three, expect: {output: [A2]}}
      - {message: four, expect: {nodes: [a, triage]}}

  - name: a handoff inside a tool call does not move the conversation
    files:
      Desk.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: outer}
          outer: {type: agent, tools: [Desk-Ask]}
          ask: {type: start, label: Ask, next: triage}
          triage: {type: agent, tools: [{handoff: Desk-Billing}]}
          billing: {type: start, label: Billing, next: clerk}
          clerk: {type: agent, next: done}
          done: {type: end, return: "{{ result }}"}
    mocks:
      outer: [{toolCalls: [{name: Desk-Ask}]}, {match: Billing., result: Outer.}]
    turns:
      - {message: one, expect: {output: [Outer.]}}
      - {message: two, expect: {nodes: [main, outer]}}

  - name: the checker knows that a later run starts there without this run's dictionary
    files:
      Desk.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {plan: gold}, next: triage}
          triage: {type: agent, tools: [{handoff: Desk-Billing}]}
          billing: {type: start, label: Billing, next: clerk}
          clerk: {type: agent, prompts: [{role: system, content: "{{ dictionary.plan }}"}]}
    expect:
      findings: [{line: 6, help: {$contains: conv.plan}}]

  - name: agents cannot hand a message back and forth for ever
    message: Hello
    limits: {modelCalls: 13}
    files:
      Desk.flow.yaml: |
        nodes:
          b: {type: start, label: B, next: clerk}
          clerk: {type: agent, history: false, tools: [{handoff: Desk-Main}]}
          main: {type: start, label: Main, next: triage}
          triage: {type: agent, history: false, maxToolRounds: 2, tools: [{handoff: Desk-B}]}
    mocks:
      triage: {toolCalls: [{name: Desk-B}]}
      clerk: {toolCalls: [{name: Desk-Main}]}
    expect:
      error: {type: ModelError, node: triage, message: {$contains: maxToolRounds}}

  - name: a reply of the user starts the count of handoffs anew
    entry: Desk-Main
    files:
      Desk.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: count}
          count: {type: var, set: {conv.n: "{ conv.n + 1 if sys.exists('conv', 'n') else 1 }"}, next: check}
          check: {type: condition, expression: "{{ conv.n > 12 }}", onTrue: done, onFalse: ask}
          ask: {type: ask, prompt: And then, next: triage}
          triage: {type: agent, tools: [{handoff: Desk-Main}]}
          done: {type: end, return: "{ conv.n }"}
          other: {type: start, label: Other, next: clerk}
          clerk: {type: agent}
    mocks: {ask: {result: More}, triage: {toolCalls: [{name: Desk-Main}]}}
    expect: {result: 13}

  - name: an agent with its own transcript does not move the user's conversation
    files:
      Desk.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: triage}
          triage: {type: agent, sessionId: side, tools: [{handoff: Desk-Billing}]}
          billing: {type: start, label: Billing, next: clerk}
          clerk: {type: agent}
    turns:
      - {message: one, expect: {output: [Billing.]}}
      - {message: two, expect: {nodes: [main, triage]}}

  - name: a handoff whose arguments no longer fit the entry is ignored
    message: Hello
    conversation: {handoff: {entry: Desk-Billing, args: {}}}
    mocks: {triage: {result: Triage.}}
    expect: {output: [Triage., Bye]}
