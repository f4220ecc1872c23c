description: Files, conditions and expressions that do not parse.
cases:
  - name: broken YAML
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell:
            type: say
            text: Note: this needs quotes
    expect:
      findings: [{code: syntax, severity: error, file: App.flow.yaml, line: 5}]
      rendered: |
        error[syntax]: YAML reads `: ` in unquoted text as the end of a key
           ╭─ App.flow.yaml:5:11
           │
         5 │     text: Note: this needs quotes
           │           ───────────┬───────────
           │                      ╰───────────── here
           = help: quote the whole value: "Note: this needs quotes"
           = fix: text: "Note: this needs quotes"

  - name: broken JSON
    files:
      App.flow.json: |
        {"nodes": {
          "main": {"type": "start" "label": "Main"}
        }}
    expect: {findings: [{code: syntax, line: 2}]}

  - name: unquoted double braces get a hint
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell:
            type: say
            text: {{ sys.query }}
    expect:
      findings: [{code: syntax, line: 5, column: 11, help: {$contains: uote}}]
      rendered: |
        error[syntax]: YAML reads an unquoted `{{` as the start of a map
           ╭─ App.flow.yaml:5:11
           │
         5 │     text: {{ sys.query }}
           │           ───────┬───────
           │                  ╰───────── here
           = help: quote the whole value: "{{ sys.query }}"
           = fix: text: "{{ sys.query }}"

  - name: an unquoted expression in single braces gets a hint
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: { dictionary.n + 1 }
    expect: {findings: [{code: syntax, line: 5, column: 13, help: {$contains: uote}}]}

  - name: an unquoted placeholder in a list gets a hint
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: [${dictionary.n}]
    expect: {findings: [{code: syntax, line: 5, help: {$contains: uote}}]}

  - name: the quoted and angle forms are quiet
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: done}
          done:
            type: end
            return: ["${dictionary.n}", $<dictionary.n>, "{{ sys.query }}", "{ dictionary.n + 1 }"]
    expect: {findings: []}

  - name: a single equals sign in a condition
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: test}
          test:
            type: condition
            expression: ${dictionary.n} = 1
    expect:
      findings: [{code: syntax, line: 5, column: 33, endLine: 5, endColumn: 34}]
      rendered: |
        error[syntax]: a condition has no `=` operator
           ╭─ App.flow.yaml:5:33
           │
         5 │     expression: ${dictionary.n} = 1
           │                                 ┬
           │                                 ╰── here
           = help: write `===`
           = fix: expression: "${dictionary.n} === 1"

  - name: a condition that stops short
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: test}
          test:
            type: condition
            expression: (${dictionary.n} > 1
    expect: {findings: [{code: syntax, line: 5}]}

  - name: an operator with no left operand in an expression
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: tell}
          tell: {type: say, text: "Total {{ dictionary.n + / 2 }}"}
    expect: {findings: [{code: syntax, line: 3, column: 52, endLine: 3, endColumn: 53}]}

  - name: a word that JSON lacks is not taken as text
    files:
      App.flow.json: |
        {"nodes": {
          "main": {"type": "start", "label": "Main", "next": "done"},
          "done": {"type": "end", "return": None}
        }}
    expect:
      findings: [{code: syntax, line: 3, message: "`None` is not a JSON value"}]

  - name: a comment in JSON after a number
    files:
      App.flow.json: |
        {"nodes": {
          "main": {"type": "start", "label": "Main", "next": "done"},
          "done": {"type": "end", "return": 1 // one
          }
        }}
    expect:
      findings: [{code: syntax, line: 3, message: JSON has no comments}]

  - name: a comment in JSON after text
    files:
      App.flow.json: |
        {"nodes": {
          "main": {"type": "start", "label": "Main", "next": "done"},
          "done": {"type": "end", "return": "a" /* one */}
        }}
    expect:
      findings: [{code: syntax, line: 3, message: JSON has no comments}]

  - name: a comment in JSON after a comma
    files:
      App.flow.json: |
        {"nodes": {
          "main": {"type": "start", "label": "Main", "next": "done"},
          "done": {"type": "end", "return": {"a": 1, // two
            "b": 2}}
        }}
    expect:
      findings: [{code: syntax, line: 3, message: JSON has no comments}]

  - name: a code fence copied with the flow
    files:
      App.flow.yaml: |
        ```yaml
        nodes: {main: {type: start, label: Main}}
        ```
    expect:
      findings: [{code: syntax, line: 1, message: {$contains: code fence}}]

  - name: a comment that mentions a placeholder is a comment
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main # ${dictionary.label}
    expect:
      findings: []
