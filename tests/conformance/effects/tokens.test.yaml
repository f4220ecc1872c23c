description: The usage of a run, and its limit on tokens.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: first}
      first: {type: agent, model: claude-haiku-4-5, prompts: [{role: user, content: Hi}], next: check}
      check: {type: ask, prompt: Go on?, next: second}
      second: {type: agent, provider: Google, model: flash, prompts: [{role: user, content: Hi}], onError: caught}
      caught: {type: end, return: caught}
      fan: {type: start, label: Fan, next: each}
      each: {type: parallel, branches: [{flowName: App-One}, {flowName: App-One}, {flowName: App-One}, {flowName: App-One}]}
      one: {type: start, label: One, next: branch}
      branch: {type: agent, say: false, timeoutMs: 150, prompts: [{role: user, content: Hi}]}
entry: App-Main
mocks:
  first: {result: A, usage: {inputTokens: 90, outputTokens: 10, cachedTokens: 64}}
  check: {result: Sure}
  second: {result: B, usage: {inputTokens: 200, outputTokens: 20}}
  branch: {result: C, usage: {inputTokens: 90, outputTokens: 10}, delayMs: 100}
cases:
  - name: usage has the totals and each model
    expect:
      usage:
        inputTokens: 290
        outputTokens: 30
        cachedTokens: 64
        models:
          anthropic/claude-haiku-4-5: {inputTokens: 90, outputTokens: 10, cachedTokens: 64}
          gemini/flash: {inputTokens: 200, outputTokens: 20, cachedTokens: 0}
  - name: an answer can name the model that gave it
    mocks: {first: {result: A}, second: {result: B, usage: {inputTokens: 2, outputTokens: 1, model: local/tiny}}}
    expect:
      usage: {models: {local/tiny: {inputTokens: 2, outputTokens: 1, cachedTokens: 0}}}
  - name: the answer that exceeds the limit is used
    limits: {tokens: 101}
    expect: {status: done, output: [A, B], usage: {inputTokens: 290}}
  - name: no call starts once the limit is used up, and no handler catches that
    limits: {tokens: 100}
    expect:
      output: [A]
      error:
        type: LimitError
        node: second
        message: another model call would exceed the run's limit of 100 tokens; it has used 100
      requests: [first, check]
  - name: an answer without usage counts by an estimate
    limits: {tokens: 10}
    mocks: {first: {result: This answer has no usage.}}
    expect:
      error: {node: second, message: {$contains: are estimated because a model reported no usage}}
  - name: an answer that reports zeros counts by an estimate
    limits: {tokens: 10}
    mocks: {first: {result: This answer has no usage., usage: {inputTokens: 0, outputTokens: 0}}}
    expect: {error: {type: LimitError, node: second}}
  - name: near the limit, branches take turns, and their timeouts wait
    entry: App-Fan
    limits: {tokens: 250}
    expect: {error: {type: LimitError, node: branch}, usage: {inputTokens: 270, outputTokens: 30}}
  - name: branches that fit in the limit all finish
    entry: App-Fan
    limits: {tokens: 301}
    expect: {status: done, usage: {inputTokens: 360}}
  - name: a call that was held still times out
    entry: App-Fan
    limits: {tokens: 1000}
    mocks: {branch: [{result: C}, {result: C, delayMs: 200}]}
    expect: {error: TimeoutError}
