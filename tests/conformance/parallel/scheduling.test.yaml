description: The order in which clones start and finish.
cases:
  - name: results keep the order of the input with 1 at a time
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Item, contextCollection: dictionary.items, maxConcurrency: 1}
          item: {type: start, label: Item, next: wait}
          wait: {type: tool, name: wait, next: set}
          set: {type: assignment, pairs: {got: "{{ result }}"}}
    input: {items: [a, b, c]}
    mocks: {wait: [{result: [1], delayMs: 30}, {result: [2], delayMs: 20}, {result: [3], delayMs: 10}]}
    expect:
      dictionary: {items: [{value: a, got: [1]}, {value: b, got: [2]}, {value: c, got: [3]}]}
      requests: [{atMs: 0}, {atMs: 30}, {atMs: 50}]

  - name: results keep the order of the input with 2 at a time
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Item, contextCollection: dictionary.items, maxConcurrency: 2}
          item: {type: start, label: Item, next: wait}
          wait: {type: tool, name: wait, next: set}
          set: {type: assignment, pairs: {got: "{{ result }}"}}
    input: {items: [a, b, c]}
    mocks: {wait: [{result: [1], delayMs: 30}, {result: [2], delayMs: 20}, {result: [3], delayMs: 10}]}
    expect:
      dictionary: {items: [{value: a, got: [1]}, {value: b, got: [2]}, {value: c, got: [3]}]}
      requests: [{atMs: 0}, {atMs: 0}, {atMs: 20}]

  - name: results keep the order of the input with 3 at a time
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Item, contextCollection: dictionary.items, maxConcurrency: 3}
          item: {type: start, label: Item, next: wait}
          wait: {type: tool, name: wait, next: set}
          set: {type: assignment, pairs: {got: "{{ result }}"}}
    input: {items: [a, b, c]}
    mocks: {wait: [{result: [1], delayMs: 30}, {result: [2], delayMs: 20}, {result: [3], delayMs: 10}]}
    expect:
      dictionary: {items: [{value: a, got: [1]}, {value: b, got: [2]}, {value: c, got: [3]}]}
      requests: [{atMs: 0}, {atMs: 0}, {atMs: 0}]

  - name: a flag set by the first clone survives the finishing order a, b, c
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Item, contextCollection: dictionary.items}
          item: {type: start, label: Item, next: wait}
          wait: {type: tool, name: wait, next: tell}
          tell: {type: say, text: $<dictionary.name>, next: flag}
          flag: {type: loop, readFrom: dictionary.flags, setTo: session.flag, body: flag.continue, allow: [session-race]}
    input: {items: [{name: a, flags: [true]}, {name: b}, {name: c}]}
    mocks: {wait: [{result: 0, delayMs: 10}, {result: 0, delayMs: 20}, {result: 0, delayMs: 30}]}
    expect: {session: {flag: true}, output: [a, b, c]}

  - name: a flag set by the first clone survives the finishing order a, c, b
    files: *flow1
    input: {items: [{name: a, flags: [true]}, {name: b}, {name: c}]}
    mocks: {wait: [{result: 0, delayMs: 10}, {result: 0, delayMs: 30}, {result: 0, delayMs: 20}]}
    expect: {session: {flag: true}, output: [a, c, b]}

  - name: a flag set by the first clone survives the finishing order b, a, c
    files: *flow1
    input: {items: [{name: a, flags: [true]}, {name: b}, {name: c}]}
    mocks: {wait: [{result: 0, delayMs: 20}, {result: 0, delayMs: 10}, {result: 0, delayMs: 30}]}
    expect: {session: {flag: true}, output: [b, a, c]}

  - name: a flag set by the first clone survives the finishing order b, c, a
    files: *flow1
    input: {items: [{name: a, flags: [true]}, {name: b}, {name: c}]}
    mocks: {wait: [{result: 0, delayMs: 30}, {result: 0, delayMs: 10}, {result: 0, delayMs: 20}]}
    expect: {session: {flag: true}, output: [b, c, a]}

  - name: a flag set by the first clone survives the finishing order c, a, b
    files: *flow1
    input: {items: [{name: a, flags: [true]}, {name: b}, {name: c}]}
    mocks: {wait: [{result: 0, delayMs: 20}, {result: 0, delayMs: 30}, {result: 0, delayMs: 10}]}
    expect: {session: {flag: true}, output: [c, a, b]}

  - name: a flag set by the first clone survives the finishing order c, b, a
    files: *flow1
    input: {items: [{name: a, flags: [true]}, {name: b}, {name: c}]}
    mocks: {wait: [{result: 0, delayMs: 30}, {result: 0, delayMs: 20}, {result: 0, delayMs: 10}]}
    expect: {session: {flag: true}, output: [c, b, a]}

  - name: only the refused calls are tried again, after the delay that was asked
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Ask, contextCollection: dictionary.items}
          ask: {type: start, label: Ask, next: reply}
          reply: {type: agent, prompts: [{role: user, content: $<dictionary.value>}], retry: {attempts: 2, backoffMs: 10}}
    input: {items: [a, b, c, d, e]}
    mocks:
      reply:
        - {result: first}
        - {result: first}
        - {result: first}
        - {error: busy, details: {status: 429}, retryAfterMs: 2000}
        - {error: busy, details: {status: 429}, retryAfterMs: 1000}
        - {result: second}
    expect:
      requests:
        - {atMs: 0}
        - {atMs: 0}
        - {atMs: 0}
        - {atMs: 0}
        - {atMs: 0}
        - {atMs: 1000, attempt: 2, payload: {messages: [{role: user, content: e}]}}
        - {atMs: 2000, attempt: 2, payload: {messages: [{role: user, content: d}]}}
      dictionary:
        items:
          - {value: a, result: first}
          - {value: b, result: first}
          - {value: c, result: first}
          - {value: d, result: second}
          - {value: e, result: second}
