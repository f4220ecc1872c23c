description: Fields that are legal but unlikely to do what was meant.
cases:
  - name: a shell variable gets the escape as its fix
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "Run ls ${HOME} to see"}
    expect:
      findings: [{code: empty-placeholder, severity: warning, line: 3, column: 35, endLine: 3, endColumn: 42, help: {$contains: "{{ '${' }}"}}]
      rendered: |
        warning[empty-placeholder]: `${HOME}` is always empty: a placeholder starts with `dictionary.` or `session.`
           ╭─ App.flow.yaml:3:35
           │
         3 │   tell: {type: say, text: "Run ls ${HOME} to see"}
           │                                   ───┬───
           │                                      ╰───── always empty
           = help: write `${dictionary.HOME}` for a key, or `{{ HOME }}` for a variable; to keep it as text, write `{{ '${' }}HOME}`
           = fix: tell: {type: say, text: "Run ls {{ '${' }}HOME} to see"}

  - name: a misspelt root
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Hello $<dictionray.name>}
    expect: {findings: [{code: empty-placeholder, line: 3, column: 33, endLine: 3, endColumn: 51, help: {$contains: dictionary}}]}

  - name: a bare root and an index
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: list}], next: tell}
          tell: {type: say, text: "${dictionary} ${dictionary.list[0]}"}
    expect:
      findings: [{code: empty-placeholder, line: 3, column: 28, endLine: 3, endColumn: 41}, {code: empty-placeholder, line: 3, column: 42, endLine: 3, endColumn: 63}]
      rendered: |
        warning[empty-placeholder]: `${dictionary}` is always empty: it names no key
           ╭─ App.flow.yaml:3:28
           │
         3 │   tell: {type: say, text: "${dictionary} ${dictionary.list[0]}"}
           │                            ──────┬──────
           │                                  ╰──────── always empty
           = help: write `${dictionary.key}`, or `{{ dictionary }}` for all of it

        warning[empty-placeholder]: `${dictionary.list[0]}` is always empty: placeholders cannot index
           ╭─ App.flow.yaml:3:42
           │
         3 │   tell: {type: say, text: "${dictionary} ${dictionary.list[0]}"}
           │                                          ──────────┬──────────
           │                                                    ╰──────────── always empty
           = help: an expression can: `{{ dictionary.list[0] }}`

  - name: an empty placeholder in a condition
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: $<env.debug> === true}
    expect: {findings: [{code: empty-placeholder, line: 3, column: 39, endLine: 3, endColumn: 51}]}

  - name: a key with a dot or a placeholder
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set:
            type: assignment
            pairs:
              user.name: Ann
              ${dictionary.key}: 1
              user_name: {first.part: Ann}
    expect:
      findings: [{code: flat-key, severity: warning, line: 6, column: 7, endLine: 6, endColumn: 16}, {code: flat-key, line: 7, column: 7, endLine: 7, endColumn: 24}]
      rendered: |
        warning[flat-key]: a key is not a path, so this makes one property named `user.name`
           ╭─ App.flow.yaml:6:7
           │
         6 │       user.name: Ann
           │       ────┬────
           │           ╰────── taken as typed
           = help: `${…}` cannot read such a key; to nest, write a map as the value, or use a `var` node

        warning[flat-key]: keys are never filled in, so this makes one property named `${dictionary.key}`
           ╭─ App.flow.yaml:7:7
           │
         7 │       ${dictionary.key}: 1
           │       ────────┬────────
           │               ╰────────── taken as typed
           = help: to set a computed key, use a `var` node with a target such as `dictionary.a[key]`

  - name: numbers that would print differently
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set:
            type: assignment
            pairs:
              zip: 01234
              version: 1.10
    expect:
      findings: [{code: number-spelling, severity: warning, line: 6, column: 12, endLine: 6, endColumn: 17}, {code: number-spelling, line: 7, column: 16, endLine: 7, endColumn: 20}]
      rendered: |
        warning[number-spelling]: `01234` is read as a number, and prints as `1234`
           ╭─ App.flow.yaml:6:12
           │
         6 │       zip: 01234
           │            ──┬──
           │              ╰──── read as a number
           = help: quote it to keep it as typed, or write `1234`
           = fix: zip: "01234"

        warning[number-spelling]: `1.10` is read as a number, and prints as `1.1`
           ╭─ App.flow.yaml:7:16
           │
         7 │       version: 1.10
           │                ──┬─
           │                  ╰─── read as a number
           = help: quote it to keep it as typed, or write `1.1`
           = fix: version: "1.10"

  - name: quoted numbers and plain ones are quiet
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {zip: "01234", version: "1.10", a: 0, b: -12, c: 1.5, d: 9007199254740993}}
    expect: {findings: []}

  - name: allow on a node silences that node alone
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: say, text: "${HOME}", allow: [empty-placeholder], next: two}
          two: {type: say, text: "${HOME}"}
    expect: {findings: [{code: empty-placeholder, line: 4, column: 27, endLine: 4, endColumn: 34}]}

  - name: allow on a file silences that code alone
    files:
      App.flow.yaml: |
        allow: [flat-key]
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {a.b: 1.10}}
    expect: {findings: [{code: number-spelling, line: 4, column: 40, endLine: 4, endColumn: 44}]}

  - name: allow does not silence an error
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Hi, allow: [unknown-node], next: nowhere}
    expect: {findings: [{code: invalid-value, line: 3, column: 39, endLine: 3, endColumn: 51}, {code: unknown-node, line: 3, column: 60, endLine: 3, endColumn: 67}]}

  - name: a placeholder that tries to compute
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: "${dictionary.n > 1}", onTrue: done}
          done: {type: end, return: ["${dictionary.a?.b}", "${session.a || 'x'}", "${dictionary.Is it paid?}"]}
        allow: [never-set]
    expect:
      findings:
        - {code: empty-placeholder, line: 3, message: {$contains: "a key named `n > 1`"}}
        - {code: empty-placeholder, line: 4, message: {$contains: "a key named `a?`"}}
        - {code: empty-placeholder, line: 4, message: {$contains: "a key named `a || 'x'`"}}
