description: Where an error goes.
cases:
  - name: a node's own handler comes first and reads exc
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: stop, onError: outer}
          stop: {type: fail, message: broken, onError: inner}
          inner: {type: end, return: "{{ exc }}"}
          outer: {type: end, return: outer}
    expect: {result: {type: Failure, message: broken, flow: App-Main, node: stop, details: {}}}

  - name: the start node's handler comes next, and writes stay
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set, onError: handle}
          set: {type: assignment, pairs: {a: 1}, next: stop}
          stop: {type: fail, message: broken}
          handle: {type: end, return: "{{ exc.node }}"}
    expect: {result: stop, dictionary: {a: 1}, findings: []}

  - name: the start node's handler is used once in a call
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first, onError: tell}
          first: {type: fail, message: first}
          tell: {type: say, text: handling, next: second}
          second: {type: fail, message: second}
    expect: {error: {message: second, node: second}, output: [handling]}

  - name: each call can use the start node's handler
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: runFlow, flowName: App-Risky, next: two}
          two: {type: runFlow, flowName: App-Risky}
          risky: {type: start, label: Risky, next: stop, onError: tell}
          stop: {type: fail, message: broken}
          tell: {type: say, text: handled}
    expect: {status: done, output: [handled, handled]}

  - name: an error climbs to a caller unchanged
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Middle, onError: handle}
          handle: {type: end, return: "{{ exc.type }} at {{ exc.flow }}/{{ exc.node }}: {{ exc.message }}"}
          middle: {type: start, label: Middle, next: deeper}
          deeper: {type: runFlow, flowName: App-Inner}
          inner: {type: start, label: Inner, next: set}
          set: {type: assignment, pairs: {reached: true}, next: stop}
          stop: {type: fail, message: broken}
    expect: {result: "Failure at App-Inner/stop: broken", dictionary: {reached: true}, findings: []}

  - name: a node shared by two entries uses the handler of the one that was called
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: stop, onError: first}
          other: {type: start, label: Other, next: stop, onError: second}
          stop: {type: fail, message: broken}
          first: {type: end, return: "first {{ exc.flow }}"}
          second: {type: end, return: "second {{ exc.flow }}"}
    entry: App-Other
    expect: {result: second App-Other}

  - name: a jump leaves its flow's handlers behind
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Middle, onError: caller}
          caller: {type: end, return: the caller}
          middle: {type: start, label: Middle, next: jump, onError: jumper}
          jump: {type: jumpFlow, flowName: App-Last, onError: jumper}
          jumper: {type: say, text: the jumper}
          last: {type: start, label: Last, next: stop}
          stop: {type: fail, message: broken}
    expect: {result: the caller, output: []}

  - name: pairs before a failing one stay, and later ones are not set
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: set}
          set: {type: assignment, pairs: {a: 1, b: "{{ 1 / dictionary.n }}", c: 3}, onError: handle}
          handle: {type: end, return: "{{ exc.type }}"}
    input: {n: 0}
    expect: {result: ZeroDivisionError, dictionary: {n: 0, a: 1}}

  - name: a missing key is empty in a placeholder and an error in an expression
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user}], next: set}
          set: {type: assignment, pairs: {a: $<dictionary.user.name>, b: "{{ dictionary.user.name }}"}}
    input: {user: {}}
    expect: {error: {type: KeyError, message: {$contains: name}, node: set}, dictionary: {user: {}, a: null}}

  - name: a failing condition takes neither arm
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: test}
          test: {type: condition, expression: $<dictionary.n> > 1, onTrue: arm, onFalse: arm, onError: handle}
          arm: {type: end, return: arm}
          handle: {type: end, return: "{{ exc.type }}"}
    input: {n: [2]}
    expect: {result: TypeError}

  - name: a loop's handler does not cover its body
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: call, onError: handle}
          call: {type: tool, name: save, next: each.continue}
          handle: {type: end, return: "{{ exc.type }}"}
    input: {items: [1]}
    mocks: {call: {error: full}}
    expect: {error: {type: ToolError, node: call}}

  - name: a loop's handler covers its own failure
    files: *flow1
    input: {items: 1}
    expect: {result: TypeError}

  - name: an unhandled error is drawn with its callers
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: Stock-Reserve}
      Stock.flow.yaml: |
        nodes:
          reserve: {type: start, label: Reserve, next: stop}
          stop: {type: fail, message: Nothing is left}
    expect:
      error: {type: Failure, message: Nothing is left, flow: Stock-Reserve, node: stop}
      renderedError: {$contains: [Nothing is left, "Stock.flow.yaml:3", "App.flow.yaml:3"]}
