description: Runs that would never end.
cases:
  - name: a thousand passes fit the default limits
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {n: 0, ten: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}, next: a}
          a: {type: loop, readFrom: dictionary.ten, setTo: dictionary.i, body: b, next: done}
          b: {type: loop, readFrom: dictionary.ten, setTo: dictionary.j, body: c, next: a.continue}
          c: {type: loop, readFrom: dictionary.ten, setTo: dictionary.k, body: add, next: b.continue}
          add: {type: assignment, pairs: {n: "{{ dictionary.n + 1 }}"}, next: c.continue}
          done: {type: end, return: $<dictionary.n>}
    expect: {result: 1000}

  - name: the step limit stops a long loop
    files: *flow1
    limits: {steps: 500}
    expect: {error: {type: LimitError, message: {$contains: step}}}

  - name: no handler catches the step limit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: spin, onError: handle}
          spin: {type: condition, expression: "true", onTrue: spin, onFalse: spin, onError: handle}
          handle: {type: say, text: caught}
    limits: {steps: 1000}
    expect: {error: {type: LimitError, message: {$contains: step}, node: spin}, output: []}

  - name: an endless jump cycle runs out of steps, not depth
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: again}
          again: {type: jumpFlow, flowName: App-Main}
    limits: {steps: 10000, depth: 5}
    expect: {error: {type: LimitError, message: {$contains: step}, flow: App-Main}}

  - name: endless recursion runs out of depth, past every handler
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: again}
          again: {type: runFlow, flowName: App-Main, onError: handle}
          handle: {type: say, text: caught}
    expect: {error: {type: LimitError, message: {$contains: depth}, node: again}, output: []}

  - name: a thousand nested calls below the root finish
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: left}], next: test}
          test: {type: condition, expression: $<dictionary.left> > 1, onTrue: less}
          less: {type: assignment, pairs: {left: "{{ dictionary.left - 1 }}"}, next: again}
          again: {type: runFlow, flowName: App-Main}
    input: {left: 1001}
    expect: {dictionary: {left: 1}}

  - name: one call more is too deep
    files: *flow2
    input: {left: 1002}
    expect: {error: {type: LimitError, message: {$contains: depth}, node: again}}

  - name: endless nesting of branches runs out of depth, past collect
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: again}
          again: {type: parallel, branches: [{flowName: App-Main}], onBranchError: collect}
    limits: {depth: 50}
    expect: {error: {type: LimitError, message: {$contains: depth}, node: again}}

  - name: branches share one budget of steps
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Spin}], onBranchError: collect}
          start: {type: start, label: Spin, next: spin}
          spin: {type: condition, expression: "true", onTrue: spin, onFalse: spin}
    limits: {steps: 1000}
    expect: {error: {type: LimitError, flow: App-Spin, node: spin}}
