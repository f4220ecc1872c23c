description: A prompt's `file` is a template file of the project.
files:
  flows/t.flow.yaml: |
    nodes:
      main: {type: start, label: Main, input: [{name: user}], next: a}
      a: {type: agent, history: false, prompts: [{role: user, file: ../prompts/p.md}], next: set}
      set: {type: var, set: {late: 1}, next: b}
      b: {type: agent, history: false, prompts: [{role: user, file: ../prompts/p.md}]}
input: {user: {name: Ann}}
mocks: {a: {result: ok}, b: {result: ok}}
cases:
  - name: Markdown and JSON stay text, however the file was saved
    files:
      prompts/p.md: "\ufeff# ${dictionary.user.name}\r\n```json\r\n{\"a\": {\"b\": {{ 1 + 1 }}}}\r\n```\r\n"
    expect:
      findings: []
      requests:
        - {payload: {messages: [{role: user, content: "# Ann\n```json\n{\"a\": {\"b\": 2}}\n```"}]}}
        - {node: b}

  - name: a file that is only braces is text
    files: {prompts/p.md: "{ 1 + 1 }\n"}
    expect:
      requests: [{payload: {messages: [{role: user, content: "{ 1 + 1 }"}]}}, {node: b}]

  - name: each finding is reported once, at its place in the file
    files: {prompts/p.md: "\ufeffé {{ 1 + }}\r\n\r\n  {{ late }} {{ nope }} ${user}\r\n"}
    expect:
      findings:
        - {code: syntax, file: prompts/p.md, line: 1}
        - {code: unset-variable, file: prompts/p.md, line: 3, column: 6, endColumn: 10, message: {$contains: "(in the node `a`)"}}
        - {code: unset-variable, line: 3, column: 17, message: {$contains: "(in the nodes `a` and `b`)"}}
        - {code: empty-placeholder, file: prompts/p.md, line: 3, column: 25}

  - name: a failure points into the file
    files: {prompts/p.md: "Hello\n{{ dictionary.user.age }}\n"}
    expect:
      renderedError: {$contains: ["prompts/p.md:2:", "{{ dictionary.user.age }}"]}

  - name: the file must be in the project, and is the only text
    files:
      flows/t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a:
            type: agent
            prompts:
              - {role: user, file: gone.md}
              - {role: user, file: ../../p.md}
              - {role: user, file: /p.md}
              - {role: user, file: p.prompt, content: Hi}
              - {role: history, file: p.prompt}
      flows/p.prompt: Hi
    expect:
      findings:
        - {line: 6, message: "there is no prompt file `flows/gone.md` in the project"}
        - {line: 7, message: "`../../p.md` is outside the project"}
        - {line: 8, message: "`/p.md` is outside the project"}
        - {line: 9, message: "a prompt takes `content` or `file`, not both"}
        - {line: 10, code: unknown-field}
