description: runFlow and jumpFlow.
cases:
  - name: runFlow shares the dictionary both ways and comes back
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: call}
          call: {type: runFlow, flowName: App-Double, next: done}
          done: {type: end, return: ["{{ result }}", $<dictionary.doubled>]}
          double: {type: start, label: Double, next: set}
          set: {type: assignment, pairs: {doubled: "{{ dictionary.n * 2 }}"}, next: back}
          back: {type: end, return: ok}
    input: {n: 4}
    expect: {result: [ok, 8], nodes: [main, call, double, set, back, done], findings: []}

  - name: a flow that runs off its end returns null
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: runFlow, flowName: App-One, next: second}
          second: {type: runFlow, flowName: App-Nothing, next: done}
          done: {type: end, return: ["{{ result }}"]}
          one: {type: start, label: One, next: back}
          back: {type: end, return: 1}
          nothing: {type: start, label: Nothing}
    expect: {result: [null]}

  - name: each call has its own arguments
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Factorial, args: {n: 5}, next: done}
          done: {type: end, return: "{{ result }}"}
          factorial: {type: start, label: Factorial, params: [{name: n, dataType: number}], next: test}
          test: {type: condition, expression: "{{ n }} <= 1", onTrue: one, onFalse: smaller}
          one: {type: end, return: 1}
          smaller: {type: runFlow, flowName: App-Factorial, args: {n: "{ n - 1 }"}, next: product}
          product: {type: end, return: "{ n * result }"}
    expect: {result: 120, dictionary: {}, findings: []}

  - name: arguments go by name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n, isRequired: true}], next: call}
          call: {type: jumpFlow, flowName: App-Subtract, args: {b: 1, a: $<dictionary.n>}}
          subtract: {type: start, label: Subtract, params: [{name: a}, {name: b}], next: done}
          done: {type: end, return: "{ a - b }"}
    input: {n: 10}
    expect: {result: 9, findings: []}

  - name: the target of a jump returns to the jumper's caller
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Middle, next: done}
          done: {type: end, return: "{{ result }}"}
          middle: {type: start, label: Middle, next: set}
          set: {type: assignment, pairs: {trail: middle}, next: jump}
          jump: {type: jumpFlow, flowName: App-Last}
          last: {type: start, label: Last, next: back}
          back: {type: end, return: after $<dictionary.trail>}
    expect: {result: after middle, nodes: [main, call, middle, set, jump, last, back, done], findings: []}
