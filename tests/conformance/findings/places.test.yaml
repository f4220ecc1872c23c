description: A finding points at the characters in the file, however the text was written.
cases:
  - name: after escapes in double quotes
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "a\n\t\"\u00e9\\ ${env.x} b"}
    expect:
      findings: [{code: empty-placeholder, line: 3, column: 44, endLine: 3, endColumn: 52}]
      rendered: |
        warning[empty-placeholder]: `${env.x}` is always empty: a placeholder starts with `dictionary.` or `session.`
           ╭─ App.flow.yaml:3:44
           │
         3 │   tell: {type: say, text: "a\n\t\"\u00e9\\ ${env.x} b"}
           │                                            ────┬───
           │                                                ╰───── always empty
           = help: write `${dictionary.env.x}` for a key, or `{{ env.x }}` for a variable; to keep it as text, write `{{ '${' }}env.x}`
           = fix: tell: {type: say, text: "a\n\t\"\u00e9\\ {{ '${' }}env.x} b"}

  - name: over a placeholder that holds an escape
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "a \x24{env.\u0078} b"}
    expect: {findings: [{code: empty-placeholder, line: 3, column: 30, endLine: 3, endColumn: 46}]}

  - name: after doubled single quotes
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: '''it'' === ''is'' || ready'}
    expect: {findings: [{code: bare-reference, line: 3, column: 61, endLine: 3, endColumn: 66}]}

  - name: after accents and astral characters, counted in characters
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "déjà 😀 ${env.x}"}
    expect: {findings: [{code: empty-placeholder, line: 3, column: 35, endLine: 3, endColumn: 43}]}

  - name: on a later line of a literal block
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell:
            type: say
            text: |
              First line

                indented ${env.x} here
              and ${env.x}
    expect:
      findings: [{code: empty-placeholder, line: 8, column: 18, endLine: 8, endColumn: 26}, {code: empty-placeholder, line: 9, column: 11, endLine: 9, endColumn: 19}]
      rendered: |
        warning[empty-placeholder]: `${env.x}` is always empty: a placeholder starts with `dictionary.` or `session.`
           ╭─ App.flow.yaml:8:18
           │
         8 │         indented ${env.x} here
           │                  ────┬───
           │                      ╰───── always empty
           = help: write `${dictionary.env.x}` for a key, or `{{ env.x }}` for a variable; to keep it as text, write `{{ '${' }}env.x}`
           = fix: indented {{ '${' }}env.x} here

        warning[empty-placeholder]: `${env.x}` is always empty: a placeholder starts with `dictionary.` or `session.`
           ╭─ App.flow.yaml:9:11
           │
         9 │       and ${env.x}
           │           ────┬───
           │               ╰───── always empty
           = help: write `${dictionary.env.x}` for a key, or `{{ env.x }}` for a variable; to keep it as text, write `{{ '${' }}env.x}`
           = fix: and {{ '${' }}env.x}

  - name: on a later line of a folded block
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: test}
          test:
            type: condition
            expression: >- # not dictionary.n
              ${dictionary.n} > 1 &&
              dictionary.n < 5
    expect: {findings: [{code: bare-reference, line: 7, column: 7, endLine: 7, endColumn: 19}]}

  - name: on a later line of plain and quoted text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one:
            type: say
            text: plain text that
              goes on ${env.x}
            next: two
          two:
            type: say
            text: "quoted text \
              that goes

              on ${env.y}"
    expect: {findings: [{code: empty-placeholder, line: 6, column: 15, endLine: 6, endColumn: 23}, {code: empty-placeholder, line: 13, column: 10, endLine: 13, endColumn: 18}]}

  - name: in JSON, after a surrogate pair
    files:
      App.flow.json: |
        {"nodes": {
          "main": {"type": "start", "label": "Main", "next": "tell"},
          "tell": {"type": "say", "text": "\ud83d\ude00\/ ${env.x}"}
        }}
    expect: {findings: [{code: empty-placeholder, line: 3, column: 51, endLine: 3, endColumn: 59}]}

  - name: in a block, in a file with CRLF
    files:
      App.flow.yaml: "nodes:\r\n  main: {type: start, label: Main, next: tell}\r\n  tell:\r\n    type: say\r\n    text: |\r\n      one\r\n      two ${env.x}\r\n"
    expect: {findings: [{code: empty-placeholder, line: 7, column: 11, endLine: 7, endColumn: 19}]}
