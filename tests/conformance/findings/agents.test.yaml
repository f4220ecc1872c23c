description: Mistakes in the fields of an agent.
cases:
  - name: tools
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            toolChoice: fnd
            tools:
              - {tool: find}
              - {tool: find, approve: boss}
              - {tool: a, entry: App-Main}
              - {tool: b, approve: true}
              - {tool: c, approve: }
              - {tool: d, aprove: boss}
              - {tool: "get_*"}
              - {handoff: App-Billing}
              - refund
    expect:
      findings:
        - {line: 5, code: invalid-value, help: {$contains: "`find`"}}
        - {line: 8, code: duplicate-name}
        - {line: 9, message: "a tool needs exactly one of `entry`, `tool` and `handoff`"}
        - {line: 10, message: "`approve` says who must approve"}
        - {line: 11, message: "`approve` says who must approve"}
        - {line: 12, code: unknown-field}
        - {line: 13, message: "`get_*` is not the name of a tool"}
        - {line: 14, code: unknown-flow}
        - {line: 15, code: unknown-flow, help: {$contains: "{tool: refund}"}}

  - name: models and history
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            toolChoice: required
            baseUrl: localhost:8080
            apiKey: sk-123
            history: {summarize: true}
            fallback:
              - {provider: openai}
              - {model: a, baseUrl: "https://me:secret@models.example"}
              - "{{ dictionary.model }}"
    expect:
      findings:
        - {line: 5, message: "`toolChoice: required` needs `tools`"}
        - {line: 6, message: "`baseUrl` must be an address"}
        - {line: 7, message: "`apiKey` names a secret, and never holds the key"}
        - {line: 8, message: "`summarize` needs `maxTurns` or `maxTokens`"}
        - {line: 10, code: missing-field}
        - {line: 11, message: "`baseUrl` must not hold a user name or password"}
        - {line: 12, message: "`fallback` is literal: nothing in it is filled in"}

  - name: attach
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            prompts:
              - {role: user, attach: scan.png}
              - {role: user, attach: "{{ len('scan') }}"}
              - {role: assistant, attach: []}
    expect:
      findings:
        - {line: 6, message: {$contains: "`attach` takes a file"}}
        - {line: 7, message: {$contains: "`attach` takes a file"}}
        - {line: 8, message: a model takes no files in an `assistant` prompt}
