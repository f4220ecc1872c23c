description: Start, end, condition, switch, say and fail.
cases:
  - name: a start node alone is a flow
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main}
    expect: {status: done, result: null, dictionary: {}, output: [], findings: []}

  - name: an end node returns null by default
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end}
    expect: {result: null, nodes: [main, done]}

  - name: a missing arm ends the flow
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: go}], next: test}
          test: {type: condition, expression: $<dictionary.go>, onTrue: tell}
          tell: {type: say, text: went}
    input: {go: false}
    expect: {result: null, nodes: [main, test], output: []}

  - name: a switch takes the first case that holds
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: kilos}], next: size}
          size:
            type: switch
            cases:
              - {when: $<dictionary.kilos> < 2, next: letter}
              - {when: $<dictionary.kilos> < 30, next: parcel}
            next: freight
          letter: {type: end, return: letter}
          parcel: {type: end, return: parcel}
          freight: {type: end, return: freight}
    input: {kilos: 1}
    expect: {result: letter, findings: []}

  - name: a switch goes on to later cases
    files: *flow1
    input: {kilos: 2}
    expect: {result: parcel}

  - name: a switch with no true case takes its own next
    files: *flow1
    input: {kilos: 30}
    expect: {result: freight}

  - name: an edge may lead backwards
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: add}
          add: {type: assignment, pairs: {n: "{{ dictionary.n + 1 }}"}, next: test}
          test: {type: condition, expression: $<dictionary.n> < 3, onTrue: add, onFalse: done}
          done: {type: end, return: $<dictionary.n>}
    input: {n: 0}
    expect: {result: 3, nodes: [main, add, test, add, test, add, test, done], findings: []}

  - name: say prints values as text, in order
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}, {name: list}], next: one}
          one: {type: say, text: $<dictionary.n>, next: two}
          two: {type: say, text: $<dictionary.list>}
    input: {n: 1.5, list: [1]}
    expect: {output: ["1.5", "[1]"]}

  - name: fail raises a Failure and keeps what came before
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: sku}], next: set}
          set: {type: assignment, pairs: {seen: true}, next: tell}
          tell: {type: say, text: trying, next: stop}
          stop: {type: fail, message: No stock of $<dictionary.sku>}
    input: {sku: A-1}
    expect:
      status: failed
      error: {type: Failure, message: No stock of A-1, flow: App-Main, node: stop}
      dictionary: {sku: A-1, seen: true}
      output: [trying]

  - name: terminate ends the run from inside a call
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Inner, next: tell}
          tell: {type: say, text: came back}
          inner: {type: start, label: Inner, next: stop}
          stop: {type: end, terminate: true, return: early}
    expect: {status: done, result: early, output: []}

  - name: without terminate the caller goes on
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Inner, next: tell}
          tell: {type: say, text: came back}
          inner: {type: start, label: Inner, next: stop}
          stop: {type: end, terminate: false, return: early}
    expect: {result: null, output: [came back]}
