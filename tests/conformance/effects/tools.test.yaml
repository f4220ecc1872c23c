description: The tool node, timeouts and retries.
cases:
  - name: a tool gets its arguments as values and gives the result
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: sku}], next: call}
          call: {type: tool, name: price, args: {sku: $<dictionary.sku>, count: "{ 1 + 1 }", tags: [a, true]}, next: done}
          done: {type: end, return: "{{ result.euros }}"}
    input: {sku: "A \"1\"\n"}
    mocks: {call: {result: {euros: 12.5}}}
    expect:
      result: 12.5
      requests: [{kind: tool, flow: App-Main, node: call, payload: {name: price, args: {sku: "A \"1\"\n", count: 2, tags: [a, true]}}}]
      findings: []

  - name: without retry an error is final
    files: *flow1
    mocks: {call: [{error: closed}, {result: {euros: 1}}]}
    expect: {error: {type: ToolError, message: closed, node: call}, requests: [{attempt: 1}]}

  - name: a tool's name is literal
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: name}], next: call}
          call: {type: tool, name: $<dictionary.name>}
    input: {name: other}
    mocks: {call: {result: 1}}
    expect: {requests: [{payload: {name: $<dictionary.name>}}]}

  - name: a handler sees the details of the host's error
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: tool, name: price, onError: handle}
          handle: {type: end, return: "{{ exc.details }}"}
    mocks: {call: {error: gone, details: {status: 410, body: sold out}}}
    expect: {result: {status: 410, body: sold out}}

  - name: an answer within the time allowed is taken
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: tool, name: price, timeoutMs: 100, next: done}
          done: {type: end, return: "{{ result }}"}
    mocks: {call: {result: 1, delayMs: 99}}
    expect: {result: 1, requests: [{cancelled: false}]}

  - name: a late answer is a TimeoutError and its request is cancelled
    files: *flow2
    mocks: {call: {result: 1, delayMs: 101}}
    expect: {error: {type: TimeoutError, node: call}, requests: [{cancelled: true}]}

  - name: the wait doubles between attempts
    files: &flow3
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: tool, name: price, timeoutMs: 1000, retry: {attempts: 4, backoffMs: 100}, next: done}
          done: {type: end, return: "{{ result }}"}
    mocks: {call: [{error: a}, {error: b}, {error: c}, {result: ok}]}
    expect:
      result: ok
      requests: [{attempt: 1, atMs: 0}, {attempt: 2, atMs: 100}, {attempt: 3, atMs: 300}, {attempt: 4, atMs: 700}]

  - name: the last attempt's error is the node's
    files: *flow3
    mocks: {call: [{error: a}, {error: b}, {error: c}, {error: d}, {result: ok}]}
    expect: {error: {type: ToolError, message: d}}

  - name: each attempt has its own time allowed
    files: *flow3
    mocks: {call: [{result: late, delayMs: 5000}, {result: ok, delayMs: 900}]}
    expect: {result: ok, requests: [{atMs: 0, cancelled: true}, {atMs: 1100, cancelled: false}]}

  - name: Retry-After replaces the wait
    files: *flow3
    mocks: {call: [{error: slow down, details: {status: 429}, retryAfterMs: 2500}, {result: ok}]}
    expect: {result: ok, requests: [{atMs: 0}, {atMs: 2500}]}

  - name: statuses 408 and 503 are retried
    files: *flow3
    mocks: {call: [{error: a, details: {status: 408}}, {error: b, details: {status: 503}}, {result: ok}]}
    expect: {result: ok}

  - name: status 404 is not retried
    files: *flow3
    mocks: {call: [{error: missing, details: {status: 404}}, {result: ok}]}
    expect: {error: {type: ToolError, message: missing}, requests: [{attempt: 1}]}

  - name: on limits what is retried
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: tool, name: price, timeoutMs: 50, retry: {attempts: 5, backoffMs: 10, on: [TimeoutError]}}
    mocks: {call: [{result: late, delayMs: 60}, {error: closed}, {result: ok}]}
    expect: {error: {type: ToolError, message: closed}, requests: [{atMs: 0}, {atMs: 60}]}

  - name: each visit starts at the first attempt, and the handler runs after the last
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: call}
          call: {type: tool, name: save, retry: {attempts: 2, backoffMs: 10}, next: each.continue, onError: tell}
          tell: {type: say, text: "{{ exc.message }}", next: each.continue}
    input: {items: [1, 2]}
    mocks: {call: [{error: a}, {error: b}, {error: c}, {result: ok}]}
    expect:
      output: [b]
      requests: [{attempt: 1, atMs: 0}, {attempt: 2, atMs: 10}, {attempt: 1, atMs: 10}, {attempt: 2, atMs: 20}]
