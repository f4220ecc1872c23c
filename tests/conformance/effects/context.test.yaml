description: What an agent does when its model's context is full.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: talk}
      talk: {type: agent, prompts: [{role: system, content: Help}], tools: [App-Read]}
      read: {type: start, label: Read, next: page}
      page: {type: end, return: "{ 'R-1 ' + 'x' * 5000 }"}
cases:
  - name: the oldest whole turns are left out until the request fits, which counts as one call
    limits: {modelCalls: 2}
    mocks:
      talk:
        - &call {toolCalls: [{name: App-Read, args: {}}]}
        - result: A
        - result: B
        - &full {error: too long, details: {reason: context}}
        - *full
        - result: C
    turns:
      - {message: one}
      - {message: two}
      - message: three
        expect:
          output: [C]
          requests:
            - payload: {messages: {$contains: [&one {role: user, content: one}]}}
            - payload:
                messages:
                  - &system {role: system, content: Help}
                  - &two {role: user, content: two}
                  - {role: assistant, content: B}
                  - &three {role: user, content: three}
            - payload: {messages: [*system, *three]}
      - message: four
        expect: {requests: [{payload: {messages: {$contains: [*one, *two, *three]}}}]}

  - name: a message that cannot fit alone fails its run and is not kept
    mocks: {talk: [{result: A}, *full, *full, {result: C}]}
    turns:
      - {message: one}
      - {message: huge, expect: {error: {type: ModelError, details: {reason: context}}}}
      - message: three
        expect: {requests: [{payload: {messages: [*system, *one, &a {role: assistant, content: A}, *three]}}]}

  - name: a tool's result that cannot fit is cut, and the call is kept
    mocks: {talk: [*call, *full, {result: B}]}
    turns:
      - {message: one, expect: {error: {details: {reason: context}}}}
      - message: two
        expect:
          requests:
            - payload:
                messages:
                  - *system
                  - *one
                  - $contains: {role: assistant}
                  - $contains: {role: tool, content: {$contains: [R-1, result of 5004 bytes did not fit]}}
                  - *two

  - name: a handler's larger model still gets the message, which is then kept
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: talk}
          talk: {type: agent, prompts: [{role: system, content: Help}], onError: large}
          large: {type: agent, prompts: [{role: system, content: Help}]}
    mocks: {talk: [*full, {result: B}], large: {result: A}}
    turns:
      - {message: one, expect: {requests: [{node: talk}, {payload: {messages: [*system, *one]}}]}}
      - {message: two, expect: {requests: [{payload: {messages: [*system, *one, *a, *two]}}]}}

  - name: within one run, a reply that cannot fit goes when the next one comes
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Well?", next: talk}
          talk: {type: agent, prompts: [{role: system, content: Help}], onError: ask}
    mocks: {ask: [{result: huge}, {result: two}], talk: [*full, *full, {result: B}]}
    expect:
      requests:
        $contains:
          - payload: {messages: [*system, &well {role: assistant, content: "Well?"}, *well, *two]}

  - name: a request over the run's own output limit also loses its oldest turns
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: talk}
          talk: {type: agent, prompts: [{role: user, content: "{{ sys.query * 200 }}"}]}
    limits: {output: 1300}
    mocks: {talk: {result: A}}
    turns: [{message: one}, {message: two}, {message: six, expect: {output: [A]}}]

  - name: a message that an agent without history cannot fit is not kept either
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort: {type: agent, history: false, prompts: [{role: user, content: "Sort {{ sys.query }}"}], next: talk}
          talk: {type: agent, prompts: [{role: system, content: Help}]}
    mocks: {sort: [*full, {result: x}], talk: {result: B}}
    turns:
      - {message: huge, expect: {status: failed}}
      - {message: two, expect: {requests: [{node: sort}, {payload: {messages: [*system, *two]}}]}}

  - name: a message that was answered stays when a later agent's context is full
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: talk}
          talk: {type: agent, prompts: [{role: system, content: Help}], next: small}
          small: {type: agent, history: read, prompts: [{role: system, content: Sum}]}
    mocks: {talk: {result: A}, small: [*full, {result: x}]}
    turns:
      - {message: one, expect: {status: failed}}
      - {message: two, expect: {requests: [{payload: {messages: [*system, *one, *a, *two]}}, {node: small}]}}

  - name: a short message stays when the node's own prompt is too large
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: talk}
          talk: {type: agent, prompts: [{role: system, content: "{{ 'Help' * (100 if sys.query == 'one' else 1) }}"}]}
    mocks: {talk: [*full, {result: B}]}
    turns:
      - {message: one, expect: {status: failed}}
      - {message: two, expect: {requests: [{payload: {messages: [*system, *one, *two]}}]}}

  - name: a message that a filter blocks is not kept
    mocks: {talk: [{error: blocked, details: {reason: refused}}, {result: B}]}
    turns:
      - {message: rude, expect: {status: failed}}
      - {message: two, expect: {requests: [{payload: {messages: [*system, *two]}}]}}

  - name: an answer that the end of the context cuts short is asked for again with fewer turns
    mocks: {talk: [{result: A}, {error: cut, details: {reason: cutOff}, usage: {inputTokens: 2040, outputTokens: 8}}, {result: B}]}
    turns:
      - {message: one}
      - {message: two, expect: {output: [B], requests: [{node: talk}, {payload: {messages: [*system, *two]}}]}}
