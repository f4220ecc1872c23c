description: Edges, entries and arguments.
cases:
  - name: an edge names no node
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: "true", onTrue: finsh, onFalse: finish}
          finish: {type: end}
    expect:
      findings: [{code: unknown-node, severity: error, line: 3, column: 55, endLine: 3, endColumn: 60, help: {$contains: finish}}]
      rendered: |
        error[unknown-node]: there is no node `finsh` in this file
           ╭─ App.flow.yaml:3:55
           │
         3 │   test: {type: condition, expression: "true", onTrue: finsh, onFalse: finish}
           │                                                       ──┬──
           │                                                         ╰──── not found
           = help: did you mean `finish`?
           = fix: test: {type: condition, expression: "true", onTrue: finish, onFalse: finish}

  - name: an edge cannot reach another file
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Hi, onError: handle}
      Other.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: handle}
          handle: {type: end}
    expect: {findings: [{code: unknown-node, file: App.flow.yaml, line: 3, column: 40, endLine: 3, endColumn: 46}]}

  - name: continue is only for loops
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Hi, next: tell.continue}
    expect: {findings: [{code: unknown-node, line: 3, column: 37}]}

  - name: a call names no entry
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Chrage}
          charge: {type: start, label: Charge}
    expect:
      findings: [{code: unknown-flow, severity: error, line: 3, column: 35, endLine: 3, endColumn: 45, help: {$contains: App-Charge}}]
      rendered: |
        error[unknown-flow]: there is no entry `App-Chrage`
           ╭─ App.flow.yaml:3:35
           │
         3 │   call: {type: runFlow, flowName: App-Chrage}
           │                                   ─────┬────
           │                                        ╰────── not found
           = help: did you mean `App-Charge`?
           = fix: call: {type: runFlow, flowName: App-Charge}

  - name: a label alone is no entry name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: jumpFlow, flowName: Charge}
          charge: {type: start, label: Charge}
    expect: {findings: [{code: unknown-flow, line: 3, column: 36, endLine: 3, endColumn: 42, help: {$contains: App-Charge}}]}

  - name: a flow name is not a template
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-$<dictionary.name>}
    expect: {findings: [{code: unknown-flow, line: 3, column: 35, endLine: 3, endColumn: 57}]}

  - name: branches, clones and tools name entries too
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallel, branches: [{flowName: App-One}], next: clones}
          clones: {type: parallelContext, flowName: App-Two, contextCollection: dictionary.items, next: reply}
          reply: {type: agent, prompts: [{role: user, content: Hi}], tools: [App-Three]}
    input: {items: []}
    expect:
      findings:
        - {code: unknown-flow, line: 3, column: 47, endLine: 3, endColumn: 54}
        - {code: unknown-flow, line: 4, column: 45, endLine: 4, endColumn: 52}
        - {code: unknown-flow, line: 5, column: 70, endLine: 5, endColumn: 79}

  - name: two entries have one name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
          second: {type: start, label: Main}
    expect:
      findings: [{code: duplicate-entry, severity: error, line: 3, column: 32, endLine: 3, endColumn: 36}]
      rendered: |
        error[duplicate-entry]: the entry `App-Main` is defined twice
           ╭─ App.flow.yaml:3:32
           │
         2 │   main: {type: start, label: Main}
           │                              ──┬─
           │                                ╰─── first defined here
         3 │   second: {type: start, label: Main}
           │                                ──┬─
           │                                  ╰─── defined again here
           = help: change one label

  - name: two files give one entry name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
      copy/App.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
    expect: {findings: [{code: duplicate-entry, file: copy/App.flow.yaml, line: 2}]}

  - name: two controllers may use one label
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
      Other.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
    expect: {findings: []}

  - name: an argument that the entry does not take
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Charge, args: {amout: 5}}
          charge: {type: start, label: Charge, params: [{name: amount}]}
    expect:
      findings: [{code: argument-mismatch, severity: error, line: 3, column: 54, endLine: 3, endColumn: 59, help: {$contains: amount}}]
      rendered: |
        error[argument-mismatch]: `App-Charge` has no parameter `amout`
           ╭─ App.flow.yaml:3:54
           │
         3 │   call: {type: runFlow, flowName: App-Charge, args: {amout: 5}}
           │                                                      ──┬──
           │                                                        ╰──── does not match the parameters
         4 │   charge: {type: start, label: Charge, params: [{name: amount}]}
           │   ───┬──
           │      ╰──── the entry
           = help: did you mean `amount`?
           = fix: call: {type: runFlow, flowName: App-Charge, args: {amount: 5}}

  - name: a required argument is absent
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Charge}
          charge: {type: start, label: Charge, params: [{name: amount, isRequired: true}]}
    expect: {findings: [{code: argument-mismatch, line: 3, message: {$contains: amount}}]}

  - name: an optional argument may be absent
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Charge}
          charge: {type: start, label: Charge, params: [{name: amount}]}
    expect: {findings: []}

  - name: a label holds no dot and no placeholder
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Step.One}
          other: {type: start, label: "${dictionary.name}"}
    expect:
      findings: [{code: invalid-name, severity: error, line: 2}, {code: invalid-name, line: 3}]
      rendered: |
        error[invalid-name]: a label cannot contain `.`
           ╭─ App.flow.yaml:2:30
           │
         2 │   main: {type: start, label: Step.One}
           │                              ────┬───
           │                                  ╰───── this name
           = help: a label is literal, and contains none of `$`, `{`, `}` and `.`

        error[invalid-name]: a label cannot contain `$`
           ╭─ App.flow.yaml:3:32
           │
         3 │   other: {type: start, label: "${dictionary.name}"}
           │                                ─────────┬────────
           │                                         ╰────────── this name
           = help: a label is literal, and contains none of `$`, `{`, `}` and `.`

  - name: a controller's name holds no hyphen
    files:
      App.flow.yaml: |
        flow: order-desk
        nodes:
          main: {type: start, label: Main}
    expect: {findings: [{code: invalid-name, line: 1}]}

  - name: a node's id holds no dot
    files:
      App.flow.yaml: |
        nodes:
          step.one: {type: start, label: Step}
          main: {type: start, label: Main}
    expect: {findings: [{code: invalid-name, line: 2}]}

  - name: a parameter cannot have a reserved name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, params: [{name: session}]}
    expect:
      findings: [{code: reserved-name, severity: error, line: 2, column: 52, endLine: 2, endColumn: 59}]
      rendered: |
        error[reserved-name]: `session` is reserved by the language
           ╭─ App.flow.yaml:2:52
           │
         2 │   main: {type: start, label: Main, params: [{name: session}]}
           │                                                    ───┬───
           │                                                       ╰───── reserved
           = help: choose another name

  - name: a parameter is declared twice
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, params: [{name: amount}, {name: amount}]}
    expect:
      findings: [{code: duplicate-name, severity: error, line: 2, column: 68, endLine: 2, endColumn: 74}]
      rendered: |
        error[duplicate-name]: `amount` is declared twice
           ╭─ App.flow.yaml:2:68
           │
         2 │   main: {type: start, label: Main, params: [{name: amount}, {name: amount}]}
           │                                                    ───┬──          ───┬──
           │                                                       ╰──────────────────── also declared here
           │                                                                       │
           │                                                                       ╰──── already in use
           = help: remove or rename one of the two
