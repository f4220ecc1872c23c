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

  - name: approvers and entries that are probably not meant
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            tools:
              - {tool: App-Find}
              - {tool: a, approve: no}
              - {tool: b, approve: Yes}
              - {tool: c, approve: "false"}
              - {tool: d, approve: User}
              - {tool: e, approve: user}
            next: meant
          meant: {type: agent, tools: [{tool: App-Find}], allow: [entry-as-tool]}
          find: {type: start, label: Find}
    expect:
      findings:
        - {line: 6, code: entry-as-tool, help: {$contains: "`entry: App-Find`"}}
        - {line: 7, message: "`approve` says who must approve"}
        - {line: 8, message: "`approve` says who must approve"}
        - {line: 9, message: "`approve` says who must approve"}
        - {line: 10, code: invalid-value, help: "did you mean `user`?"}

  - name: the names of fallback models
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            fallback:
              - /
              - openai/
              - opnai/x
              - meta-llama/Llama-3-8B
              - OpenAI/x
            next: local
          local: {type: agent, model: openai/gpt-oss-120b, baseUrl: "https://models.example", fallback: [openai/gpt-oss-20b]}
    expect:
      findings:
        - {line: 6, code: invalid-value}
        - {line: 7, code: invalid-value}
        - {line: 8, code: ambiguous-model, help: {$contains: "{provider: openai, model: x}"}}
        - {line: 12, code: ambiguous-model, help: {$contains: "{model: openai/gpt-oss-20b}"}}

  - name: a file in the text of a prompt
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {dictionary.scan: "{ sys.files[0] }"}, next: help}
          help:
            type: agent
            prompts:
              - {role: user, content: "Read {{ sys.files[0] }}"}
              - {role: user, content: "{{ sys.files }}"}
              - {role: user, content: "Read ${dictionary.scan}"}
              - {role: user, content: "Read {{ sys.files[0].name }} of {{ len(sys.files) }}", attach: "{{ sys.files }}"}
    expect:
      findings:
        - {line: 7, code: file-as-text, help: {$contains: "`attach`"}}
        - {line: 8, code: file-as-text}
        - {line: 9, code: file-as-text}
