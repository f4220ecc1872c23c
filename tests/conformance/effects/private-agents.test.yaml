description: An agent inside a model's tool call is private, unless the flow says otherwise.
message: Refund me
mocks:
  help: [{toolCalls: [{name: App-Assess, args: {}}]}, {result: We are on it.}]
  assess: {result: fraud score 97}
  last: {result: Bye}
cases:
  - name: it reads the transcript, and its answer reaches the calling model alone
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Assess], next: last}
          last: {type: agent, prompts: [{role: system, content: End}], history: read}
          tool: {type: start, label: Assess, next: deeper}
          deeper: {type: runFlow, flowName: App-Inner, next: back}
          inner: {type: start, label: Inner, next: assess}
          assess: {type: agent, prompts: [{role: user, content: Assess}], next: back}
          back: {type: end, return: "{ result }"}
    expect:
      output: [We are on it.]
      requests:
        - {node: help, payload: {say: true}}
        - {node: assess, payload: {say: false, messages: [{role: user, content: Refund me}, {role: user, content: Assess}]}}
        - {node: help}
        - payload:
            messages:
              - {role: system, content: End}
              - {role: user, content: Refund me}
              - $contains: {role: assistant, toolCalls: [$contains: {name: App-Assess}]}
              - $contains: {role: tool, content: fraud score 97}
              - {role: assistant, content: We are on it.}

  - name: an explicit say outputs its answer
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Assess], next: last}
          last: {type: agent, prompts: [{role: system, content: End}], history: false}
          tool: {type: start, label: Assess, next: assess}
          assess: {type: agent, prompts: [{role: user, content: Assess}], say: true}
    expect: {output: [fraud score 97, We are on it.]}

  - name: an explicit history adds its answer, which never stands between a call and its result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Assess], next: last}
          last: {type: agent, prompts: [{role: system, content: End}], history: read}
          tool: {type: start, label: Assess, next: assess}
          assess: {type: agent, prompts: [{role: system, content: Assess}], history: true}
    expect:
      output: [We are on it.]
      requests:
        $contains:
          - node: last
            payload:
              messages:
                - {role: system, content: End}
                - {role: user, content: Refund me}
                - {role: assistant, content: fraud score 97}
                - $contains: {role: assistant, toolCalls: [$contains: {name: App-Assess}]}
                - $contains: {role: tool}
                - {role: assistant, content: We are on it.}

  - name: a branch of the tool call is private too, and the same entry is not private outside one
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Assess], next: last}
          last: {type: agent, prompts: [{role: system, content: End}], history: false, next: direct}
          direct: {type: runFlow, flowName: App-Inner}
          tool: {type: start, label: Assess, next: fork}
          fork: {type: parallel, branches: [{flowName: App-Inner}]}
          inner: {type: start, label: Inner, next: assess}
          assess: {type: agent, prompts: [{role: user, content: Assess}], sessionId: session-1}
    expect: {output: [We are on it., fraud score 97]}

  - name: when it fails, the calling model learns which calls it had made
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Assess], next: last}
          last: {type: agent, prompts: [{role: system, content: End}], history: false}
          tool: {type: start, label: Assess, next: assess}
          assess: {type: agent, prompts: [{role: user, content: Assess}], tools: [App-Pay]}
          pay: {type: start, label: Pay, next: paid}
          paid: {type: end, return: R-771}
    mocks: {assess: [{toolCalls: [{name: App-Pay, args: {}}]}, {error: rejected}]}
    expect:
      requests:
        $contains:
          - node: help
            payload: {messages: {$contains: [$contains: {role: tool, content: {$contains: ["ModelError: rejected", App-Pay, R-771]}}]}}

  - name: a global agent answers the user, also from a question inside a tool call
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Assess], next: last}
          last: {type: agent, prompts: [{role: system, content: End}], history: false}
          tool: {type: start, label: Assess, next: sure}
          sure: {type: ask, prompt: "Sure?"}
          assess: {type: agent, prompts: [{role: system, content: Hours}], global: {when: "{{ result == 'hours' }}", resume: true}}
    mocks: {sure: [{result: hours}, {result: "yes"}], assess: {result: Nine to five.}}
    expect: {output: [Nine to five., We are on it.]}
