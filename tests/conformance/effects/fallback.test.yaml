description: Models that take over when one is unavailable.
message: Hello
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: help}
      help:
        type: agent
        provider: openai
        model: first
        baseUrl: https://models.example
        apiKey: {secret: OWN_KEY}
        options: {top_k: 3}
        seed: 7
        stop: [END]
        timeoutMs: 1000
        retry: {attempts: 2, on: [ModelError]}
        fallback: [anthropic/second, {model: third, seed: 8}]
        tools: [{tool: find}]
cases:
  - name: a model that is down, over its quota or too slow is replaced by the next
    mocks:
      help:
        - {error: no credit, details: {reason: quota}}
        - {result: Late., delayMs: 5000}
        - {result: Third.}
    expect:
      findings: []
      output: [Third.]
      requests:
        - {attempt: 1, payload: {provider: openai, model: first, options: {top_k: 3}, seed: 7, stop: [END]}}
        - {attempt: 1, cancelled: true, payload: {provider: anthropic, model: second, fallback: true, seed: 7, stop: [END]}}
        - {attempt: 1, atMs: 1000, payload: {model: third, seed: 8}}

  - name: a fallback that names its provider gets neither the address, the key nor the options of the first model
    mocks:
      help:
        - {error: down}
        - {match: models.example, result: Leaked.}
        - {match: OWN_KEY, result: Leaked.}
        - {match: top_k, result: Leaked.}
        - {result: Second.}
    expect: {output: [Second.]}

  - name: the fallback serves the later rounds, and no tool runs twice
    mocks:
      help: [{toolCalls: [{name: find}]}, {error: down}, {toolCalls: [{name: find}]}, {result: Done.}]
      find: {result: found}
    expect:
      requests:
        - payload: {model: first}
        - {kind: tool}
        - payload: {model: first}
        - payload: {model: second}
        - {kind: tool}
        - payload: {model: second}

  - name: a retry begins again with the first model
    mocks: {help: [{error: down}, {error: down}, {error: down}, {result: First.}]}
    expect:
      requests:
        - payload: {model: first}
        - payload: {model: second}
        - payload: {model: third}
        - {attempt: 2, payload: {model: first}}

  - name: an error in the request itself tries no other model
    mocks: {help: {error: bad request, details: {status: 400}}}
    expect:
      error: {type: ModelError, message: bad request}
      requests: [payload: {model: first}, payload: {model: first}]

  - name: a fallback that cannot be used gives way to the next, and does not prevent a retry
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help: {type: agent, model: first, retry: {attempts: 2}, fallback: [openai/second, openai/third]}
    mocks:
      help:
        - {error: down}
        - {error: no key, missingSetup: true}
        - {error: no such model, details: {status: 404}}
        - {result: First.}
    expect:
      output: [First.]
      requests:
        - payload: {model: first}
        - payload: {model: second}
        - payload: {model: third}
        - {attempt: 2, payload: {model: first}}

  - name: a model with no provider stays at the node's address, whatever its name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            model: llama3
            baseUrl: https://models.example
            apiKey: {secret: OWN_KEY}
            fallback: [small, gpt-oss-20b, claude-m, meta-llama/Llama-3-8B, {model: openai/gpt-oss-20b}]
    mocks: {help: {error: down}}
    expect:
      findings: []
      error: {type: ModelError}
      requests:
        - payload: {model: llama3}
        - payload: {model: small, baseUrl: "https://models.example", apiKey: {secret: OWN_KEY}}
        - payload: {model: gpt-oss-20b, baseUrl: "https://models.example"}
        - payload: {provider: openai, model: claude-m, baseUrl: "https://models.example"}
        - payload: {model: meta-llama/Llama-3-8B, baseUrl: "https://models.example"}
        - payload: {model: openai/gpt-oss-20b, baseUrl: "https://models.example"}

  - name: without an address, a model keeps the node's provider and key unless it names another provider or address
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            model: claude-big
            apiKey: {secret: OWN_KEY}
            fallback: [tuned, gpt-5-mini, {model: local, baseUrl: "https://models.example"}]
    mocks: {help: [{error: down}, {error: down}, {error: down}, {match: OWN_KEY, result: Leaked.}, {result: Last.}]}
    expect:
      output: [Last.]
      requests:
        - payload: {model: claude-big}
        - payload: {provider: anthropic, model: tuned, apiKey: {secret: OWN_KEY}}
        - payload: {model: gpt-5-mini}
        - payload: {model: local}
