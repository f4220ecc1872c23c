description: Files that parse but are not flows.
cases:
  - name: a key written twice
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell:
            type: say
            text: One
            text: Two
    expect:
      findings: [{code: duplicate-key, severity: error, line: 6, column: 5, endLine: 6, endColumn: 9}]
      rendered: |
        error[duplicate-key]: the key `text` is written twice
           ╭─ App.flow.yaml:6:5
           │
         5 │     text: One
           │     ──┬─
           │       ╰─── first written here
         6 │     text: Two
           │     ──┬─
           │       ╰─── written again here
           = help: remove or rename one of the two

  - name: a node id written twice
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end}
          done: {type: end}
    expect: {findings: [{code: duplicate-key, line: 4, column: 3, endLine: 4, endColumn: 7}]}

  - name: a misspelt field
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, retrun: 1}
    expect:
      findings: [{code: unknown-field, severity: error, line: 3, column: 21, endLine: 3, endColumn: 27, help: {$contains: return}}]
      rendered: |
        error[unknown-field]: an `end` node has no field `retrun`
           ╭─ App.flow.yaml:3:21
           │
         3 │   done: {type: end, retrun: 1}
           │                     ───┬──
           │                        ╰──── unknown field
           = help: did you mean `return`?
           = fix: done: {type: end, return: 1}

  - name: an unknown key at the top
    files:
      App.flow.yaml: |
        descripton: Does nothing.
        nodes:
          main: {type: start, label: Main}
    expect: {findings: [{code: unknown-field, line: 1, column: 1, endLine: 1, endColumn: 11, help: {$contains: description}}]}

  - name: an end node has no next
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, next: done}
    expect: {findings: [{code: unknown-field, line: 3, column: 21, endLine: 3, endColumn: 25}]}

  - name: only nodes that wait take retry
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Hi, retry: {attempts: 2}}
    expect: {findings: [{code: unknown-field, line: 3, column: 31, endLine: 3, endColumn: 36}]}

  - name: a required field is absent
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow}
    expect:
      findings: [{code: missing-field, severity: error, line: 3, message: {$contains: flowName}}]
      rendered: |
        error[missing-field]: a `runFlow` node needs `flowName`
           ╭─ App.flow.yaml:3:3
           │
         3 │   call: {type: runFlow}
           │   ──┬─
           │     ╰─── incomplete

  - name: a node has no type
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {text: Hi}
    expect: {findings: [{code: missing-field, line: 3, message: {$contains: type}}]}

  - name: a file has no nodes
    files:
      App.flow.yaml: |
        flow: App
    expect: {findings: [{code: missing-field, message: {$contains: nodes}}]}

  - name: a misspelt type
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: asignment, pairs: {a: 1}}
    expect:
      findings: [{code: invalid-value, severity: error, line: 3, column: 15, endLine: 3, endColumn: 24, help: {$contains: assignment}}]
      rendered: |
        error[invalid-value]: `asignment` is not one of the choices for `type`
           ╭─ App.flow.yaml:3:15
           │
         3 │   set: {type: asignment, pairs: {a: 1}}
           │               ────┬────
           │                   ╰────── not allowed here
           = help: did you mean `assignment`?
           = fix: set: {type: assignment, pairs: {a: 1}}

  - name: terminate is not a template
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, terminate: $<dictionary.stop>}
    expect: {findings: [{code: invalid-value, line: 3, column: 32, endLine: 3, endColumn: 50}]}

  - name: a role is not a template
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reply}
          reply: {type: agent, prompts: [{role: $<dictionary.role>, content: Hi}]}
    expect: {findings: [{code: invalid-value, line: 3, column: 41, endLine: 3, endColumn: 59}]}

  - name: a temperature is not a template
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: reply}
          reply: {type: agent, temperature: $<dictionary.heat>, prompts: [{role: user, content: Hi}]}
    expect: {findings: [{code: invalid-value, line: 3, column: 37, endLine: 3, endColumn: 55}]}

  - name: options of a parallel node are checked
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Idle}], maxConcurrency: 0, onBranchError: ignore}
          idle: {type: start, label: Idle}
    expect: {findings: [{code: invalid-value, line: 3, column: 75, endLine: 3, endColumn: 76}, {code: invalid-value, line: 3, column: 93, endLine: 3, endColumn: 99}]}

  - name: retry names a type of error that does not exist
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: tool, name: save, retry: {attempts: 2, on: [TimeOutError]}}
    expect: {findings: [{code: invalid-value, line: 3, column: 60, endLine: 3, endColumn: 72, help: {$contains: TimeoutError}}]}

  - name: allow names a code that does not exist
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, allow: [flat-keys]}
    expect: {findings: [{code: invalid-value, line: 3, column: 29, endLine: 3, endColumn: 38, help: {$contains: flat-key}}]}

  - name: one pass reports every mistake in every file
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {a.b: 1}, next: test}
          test: {type: condition, expression: dictionary.n > 1, onTrue: nowhere, onFalse: call}
          call: {type: runFlow, flowName: App-Absent}
      Other.flow.yaml: |
        nodes:
          main: {type: start, label: Main, colour: red}
    expect:
      findings:
        - {code: flat-key, line: 3, column: 35, endLine: 3, endColumn: 38}
        - {code: bare-reference, line: 4, column: 39, endLine: 4, endColumn: 51}
        - {code: unknown-node, line: 4, column: 65, endLine: 4, endColumn: 72}
        - {code: unknown-flow, line: 5, column: 35, endLine: 5, endColumn: 45}
        - {code: unknown-field, file: Other.flow.yaml, line: 2, column: 36, endLine: 2, endColumn: 42}
