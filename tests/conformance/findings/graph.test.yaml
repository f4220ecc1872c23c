description: Dead nodes, and loops that are wired wrongly.
cases:
  - name: a body that returns by a plain edge
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: show}
          show: {type: say, text: $<dictionary.item>, next: each}
    expect:
      findings: [{code: loop-restarts, severity: error, line: 4, column: 53, endLine: 4, endColumn: 57, help: {$contains: each.continue}}]
      rendered: |
        error[loop-restarts]: this edge restarts the loop `each` from inside its body
           ╭─ App.flow.yaml:4:53
           │
         3 │   each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: show}
           │   ──┬─
           │     ╰─── the loop
         4 │   show: {type: say, text: $<dictionary.item>, next: each}
           │                                                     ──┬─
           │                                                       ╰─── goes back to the first element
           = help: to take the next element, write `each.continue`
           = fix: show: {type: say, text: $<dictionary.item>, next: each.continue}

  - name: one arm that returns by a plain edge
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: test}
          test: {type: condition, expression: $<dictionary.item>, onTrue: each.continue, onFalse: each}
    expect: {findings: [{code: loop-restarts, line: 4, column: 91, endLine: 4, endColumn: 95}]}

  - name: a plain edge from a node that the exit also reaches, with no continue anywhere
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: tell, next: tell}
          tell: {type: say, text: Again, next: each}
    expect: {findings: [{code: loop-restarts, line: 4, column: 40, endLine: 4, endColumn: 44}]}

  - name: an inner loop that returns to the outer by a plain edge
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: rows}
          rows: {type: loop, readFrom: dictionary.rows, setTo: dictionary.row, body: cells}
          cells: {type: loop, readFrom: dictionary.row, setTo: dictionary.cell, body: cells.continue, next: rows}
    expect: {findings: [{code: loop-restarts, line: 4, column: 101, endLine: 4, endColumn: 105}]}

  - name: a body that never comes back
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: done}
          done: {type: end, return: $<dictionary.item>}
    expect:
      findings: [{code: loop-never-repeats, severity: warning, line: 3}]
      rendered: |
        warning[loop-never-repeats]: the body of the loop `each` never comes back to it
           ╭─ App.flow.yaml:3:3
           │
         3 │   each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: done}
           │   ──┬─
           │     ╰─── at most one iteration
           = help: end the body with an edge to `each.continue`

  - name: an arm with no edge inside a body
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: test}
          test: {type: condition, expression: $<dictionary.item>, onTrue: each.continue}
    expect:
      findings: [{code: unwired-output, severity: warning, line: 4, message: {$contains: onFalse}}]
      rendered: |
        warning[unwired-output]: `test` has no `onFalse`, so the flow ends there in the middle of the loop `each`
           ╭─ App.flow.yaml:4:3
           │
         4 │   test: {type: condition, expression: $<dictionary.item>, onTrue: each.continue}
           │   ──┬─
           │     ╰─── the flow ends here
           = help: add `onFalse: each.continue` to take the next element, or lead to an `end` node

  - name: a next with no edge inside a body
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: test}
          test: {type: condition, expression: $<dictionary.item>, onTrue: show, onFalse: each.continue}
          show: {type: say, text: $<dictionary.item>}
    expect: {findings: [{code: unwired-output, line: 5}]}

  - name: outputs with no edge are quiet outside a body
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: each.continue, next: test}
          test: {type: condition, expression: $<dictionary.items>, onTrue: show}
          show: {type: say, text: Done}
    expect: {findings: []}

  - name: an early exit to the nodes after the loop is quiet
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: test, next: show}
          test: {type: condition, expression: $<dictionary.item>, onTrue: show, onFalse: each.continue}
          show: {type: say, text: Done}
    expect: {findings: []}

  - name: a node that no edge reaches
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end}
          forgotten: {type: say, text: Hi}
    expect:
      findings: [{code: unreachable, severity: warning, line: 4, column: 3, endLine: 4, endColumn: 12}]
      rendered: |
        warning[unreachable]: the node `forgotten` can never run
           ╭─ App.flow.yaml:4:3
           │
         4 │   forgotten: {type: say, text: Hi}
           │   ────┬────
           │       ╰────── never runs
           = help: no path from a `start` or global node leads here; add an edge to it, or remove it

  - name: a cycle that only reaches itself
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end}
          spin: {type: say, text: Hi, next: spin}
    expect: {findings: [{code: unreachable, line: 4, column: 3, endLine: 4, endColumn: 7}]}

  - name: handlers and other entries are reachable
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: tool, name: save, onError: handle}
          handle: {type: end}
          other: {type: start, label: Other, next: tell}
          tell: {type: say, text: Hi}
    expect: {findings: []}
