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
