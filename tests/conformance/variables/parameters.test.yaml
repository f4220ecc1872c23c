description: Parameters, arguments and return values.
cases:
  - name: arguments are converted, take defaults, and are null when optional and absent
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: amount}], next: call}
          call: {type: runFlow, flowName: App-Charge, args: {amount: $<dictionary.amount>}, next: done, onError: failed}
          done: {type: end, return: "{ result }"}
          failed: {type: end, return: "{ [exc.type, exc.flow, exc.node] }"}
          charge:
            type: start
            label: Charge
            params: [{name: amount, dataType: number, isRequired: true}, {name: currency, defaultValue: EUR}, {name: note}]
            next: back
          back: {type: end, return: "{ [amount, currency, note] }"}
    input: {amount: "12.5"}
    expect: {findings: [maybe-null], result: [12.5, EUR, null]}

  - name: an argument that does not fit fails the entry's start node
    files: *flow1
    input: {amount: twelve}
    expect: {result: [ValidationError, App-Charge, charge]}

  - name: null for a required parameter is a ValidationError
    files: *flow1
    expect: {result: [ValidationError, App-Charge, charge]}

  - name: arguments go by name, are all computed from the caller's locals, and are copies
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {a: [1], b: [2]}, next: call}
          call: {type: runFlow, flowName: App-Swap, args: {b: "{ a }", a: "{ b }"}, next: done}
          done: {type: end, return: "{ [a, b, result] }"}
          swap: {type: start, label: Swap, params: [{name: a}, {name: b}], next: change}
          change: {type: var, set: {"a[0]": "{ a[0] * 10 }"}, next: back}
          back: {type: end, return: "{ [a, b] }"}
    expect: {result: [[1], [2], [[20], [1]]]}

  - name: a jump passes arguments, drops the other locals, and returns to the first caller
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Euclid, args: {a: 1071, b: 462}, next: done}
          done: {type: end, return: "{ result }"}
          euclid: {type: start, label: Euclid, params: [{name: a}, {name: b}], next: test}
          test: {type: condition, expression: "{{ b }} === 0", onTrue: back, onFalse: divide}
          divide: {type: var, set: {rest: "{ a % b }"}, next: again}
          again: {type: jumpFlow, flowName: App-Euclid, args: {a: "{ b }", b: "{ rest }"}}
          back: {type: end, return: "{ [a, sys.exists('local', 'rest')] }"}
    expect: {result: [21, false]}

  - name: each level of a recursion has its own parameters and result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Fibonacci, args: {n: 10}, next: done}
          done: {type: end, return: "{ result }"}
          fibonacci: {type: start, label: Fibonacci, params: [{name: n, dataType: number}], next: small}
          small: {type: condition, expression: "{{ n }} < 2", onTrue: itself, onFalse: left}
          itself: {type: end, return: "{ n }"}
          left: {type: runFlow, flowName: App-Fibonacci, args: {n: "{ n - 1 }"}, extract: [{name: first, jsonPath: $}], next: right}
          right: {type: runFlow, flowName: App-Fibonacci, args: {n: "{ n - 2 }"}, next: add}
          add: {type: end, return: "{ first + result }"}
    expect: {result: 55}

  - name: every clone gets its own copy of the arguments
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: all}
          all: {type: parallelContext, flowName: App-Row, contextCollection: dictionary.rows, args: {seen: [0]}}
          row: {type: start, label: Row, params: [{name: seen}], next: add}
          add: {type: var, set: {seen: "{ seen + [dictionary.value] }", dictionary.seen: "{ seen }"}}
    input: {rows: [1, 2]}
    expect: {dictionary: {rows: [{value: 1, seen: [0, 1]}, {value: 2, seen: [0, 2]}]}}

  - name: the first entry's parameters take their defaults
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, params: [{name: size, defaultValue: 3}, {name: note}], next: done}
          done: {type: end, return: "{ [size, note] }"}
    expect: {result: [3, null]}
