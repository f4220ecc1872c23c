description: The for node.
cases:
  - name: each element goes to a local, which keeps the last
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: item, in: [a, "{ 1 + 1 }", null], body: tell, next: done}
          tell: {type: say, text: "<{{ item }}>", next: each.continue}
          done: {type: end, return: "{ [sys.exists('local', 'item')] }"}
    expect: {findings: [], output: [<a>, <2>, <>], result: [true], dictionary: {}}

  - name: an empty array gives no passes and sets nothing
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: for, each: item, in: $<dictionary.items>, body: tell, next: done}
          tell: {type: say, text: "{{ item }}", next: each.continue}
          done: {type: end, return: "{ sys.exists('local', 'item') }"}
    input: {items: []}
    expect: {output: [], result: false}

  - name: null gives no passes
    files: *flow1
    expect: {output: [], result: false}

  - name: text is not walked
    files: *flow1
    input: {items: abc}
    expect: {error: {type: TypeError, node: each}}

  - name: an object is not walked
    files: *flow1
    input: {items: {a: 1}}
    expect: {error: {type: TypeError, node: each}}

  - name: the array is walked as it was on entry
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {xs: [1, 2]}, next: each}
          each: {type: for, each: x, in: "{ xs }", body: add, next: done}
          add: {type: var, set: {"xs[1]": 9, xs: "{ xs + [x] }", x: 0}, next: each.continue}
          done: {type: end, return: "{ xs }"}
    expect: {result: [1, 9, 1, 2]}

  - name: a nested loop starts afresh after an early exit and a pause
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: rows}
          rows: {type: for, each: row, in: [[1, 2], [], [3, 4]], body: cells}
          cells: {type: for, each: cell, in: "{ row }", body: ask, next: rows.continue}
          ask: {type: ask, prompt: "Skip after {{ cell }}?", extract: [{name: skip, dataType: boolean}], next: test}
          test: {type: condition, expression: "{{ skip }}", onTrue: rows.continue, onFalse: cells.continue}
    turns:
      - {expect: {pending: [{prompt: "Skip after 1?"}]}}
      - {message: "yes", expect: {pending: [{prompt: "Skip after 3?"}]}}
      - {message: "no", expect: {pending: [{prompt: "Skip after 4?"}]}}
      - {message: "no", expect: {status: done}}

  - name: each level of a recursion has its own element and position
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: App-Walk, args: {tree: [[[], []], []], path: r}}
          walk: {type: start, label: Walk, params: [{name: tree}, {name: path}], next: each}
          each: {type: for, each: pair, in: "{ enumerate(tree) }", body: down}
          down: {type: runFlow, flowName: App-Walk, args: {tree: "{ pair[1] }", path: "{{ path }}{{ pair[0] }}"}, next: tell}
          tell: {type: say, text: "{{ path }}{{ pair[0] }}", next: each.continue}
    expect: {findings: [], output: [r00, r01, r0, r1]}

  - name: a comprehension's variable does not touch the local of that name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: x, in: [7], body: tell}
          tell: {type: say, text: "{{ [x for x in [1, x]] }} {{ x }}", next: each.continue}
    expect: {output: ["[1,7] 7"]}
