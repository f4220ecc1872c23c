description: The loop node and its references.
cases:
  - name: each element lands in setTo, which keeps the last
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: show, next: done}
          show: {type: say, text: "<${dictionary.item}>", next: each.continue}
          done: {type: end, return: finished}
    input: {items: [a, null, {b: 1}]}
    expect:
      output: [<a>, <>, '<{"b":1}>']
      result: finished
      dictionary: {items: [a, null, {b: 1}], item: {b: 1}}
      findings: []

  - name: an empty array gives no passes and no write
    files: *flow1
    input: {items: []}
    expect: {output: [], result: finished, dictionary: {items: []}}

  - name: null gives no passes
    files: *flow1
    input: {items: null}
    expect: {output: [], result: finished}

  - name: a missing source gives no passes
    files: *flow1
    expect: {output: [], result: finished, dictionary: {}}

  - name: text is not walked
    files: *flow1
    input: {items: abc}
    expect: {error: {type: TypeError, node: each}, output: []}

  - name: an object is not walked
    files: *flow1
    input: {items: {a: 1}}
    expect: {error: {type: TypeError, node: each}}

  - name: false is not an empty array
    files: *flow1
    input: {items: false}
    expect: {error: {type: TypeError, node: each}}

  - name: references may be wrapped and nested
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order}, {name: work}], next: each}
          each: {type: loop, readFrom: "${dictionary.order.lines}", setTo: $<dictionary.work.now.line>, body: each.continue}
    input: {order: {lines: [1, 2]}}
    expect: {dictionary: {order: {lines: [1, 2]}, work: {now: {line: 2}}}, findings: []}

  - name: a nested setTo keeps its neighbours
    files: *flow2
    input: {order: {lines: [1]}, work: {other: 0}}
    expect: {dictionary: {$contains: {work: {other: 0, now: {line: 1}}}}}

  - name: a source in the session may be missing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: loop, readFrom: session.items, setTo: dictionary.item, body: each.continue, next: done}
          done: {type: end, return: finished}
    expect: {result: finished, dictionary: {}}

  - name: the array is the one seen on entry
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: show}
          show: {type: say, text: $<dictionary.item>, next: change}
          change: {type: assignment, pairs: {items: [x], item: spoiled}, next: each.continue}
    input: {items: [a, b, c]}
    expect: {output: [a, b, c], dictionary: {items: [x], item: spoiled}}

  - name: an inner loop starts afresh for each row
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: rows}
          rows: {type: loop, readFrom: dictionary.rows, setTo: dictionary.row, body: cells}
          cells: {type: loop, readFrom: dictionary.row, setTo: dictionary.cell, body: show, next: rows.continue}
          show: {type: say, text: $<dictionary.cell>, next: cells.continue}
    input: {rows: [[1, 2], [], [3, 4]]}
    expect: {output: ["1", "2", "3", "4"], findings: []}

  - name: an inner loop that was left early, after a wait, starts afresh
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: rows}
          rows: {type: loop, readFrom: dictionary.rows, setTo: dictionary.row, body: cells}
          cells: {type: loop, readFrom: dictionary.row, setTo: dictionary.cell, body: wait, next: rows.continue}
          wait: {type: tool, name: pause, next: show}
          show: {type: say, text: $<dictionary.cell>, next: test}
          test: {type: condition, expression: $<dictionary.cell> === 1, onTrue: rows.continue, onFalse: cells.continue}
    input: {rows: [[1, 2], [], [3, 4]]}
    mocks: {wait: {result: null, delayMs: 10}}
    expect: {output: ["1", "3", "4"], findings: []}

  - name: an ordinary edge leaves early
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: test, next: none}
          test: {type: condition, expression: $<dictionary.item> > 5, onTrue: found, onFalse: each.continue}
          found: {type: end, return: $<dictionary.item>}
          none: {type: end, return: none}
    input: {items: [1, 7, 9]}
    expect: {result: 7, findings: []}

  - name: a plain edge from after the loop starts it again
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}, {name: again}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: show, next: test}
          show: {type: say, text: $<dictionary.item>, next: each.continue}
          test: {type: condition, expression: $<dictionary.again>, onTrue: once, onFalse: done}
          once: {type: assignment, pairs: {again: false}, next: each}
          done: {type: end}
    input: {items: [a, b], again: true}
    expect: {output: [a, b, a, b], findings: []}

  - name: continue fails before the loop has started
    files: &flow3
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: early}, {name: items}], next: test}
          test: {type: condition, expression: $<dictionary.early>, onTrue: each.continue, onFalse: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: each.continue, next: after}
          after: {type: say, text: after, next: each.continue}
    input: {early: true, items: [1]}
    expect: {error: {type: ValueError}, output: []}

  - name: continue fails once the loop has finished
    files: *flow3
    input: {early: false, items: [1]}
    expect: {error: {type: ValueError}, output: [after]}

  - name: each recursive call has its own position
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: node}], next: show}
          show: {type: say, text: $<dictionary.node.name>, next: each}
          each: {type: loop, readFrom: dictionary.node.children, setTo: dictionary.node, body: descend}
          descend: {type: runFlow, flowName: App-Main, next: each.continue}
    input:
      node: {name: root, children: [{name: a, children: [{name: a1}, {name: a2}]}, {name: b, children: [{name: b1}]}]}
    expect: {output: [root, a, a1, a2, b, b1]}

  - name: a handler can go on to the next element
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: dictionary.item, body: call}
          call: {type: tool, name: save, onError: each.continue, next: show}
          show: {type: say, text: $<dictionary.item>, next: each.continue}
    input: {items: [a, b, c]}
    mocks: {call: [{result: 1}, {error: full}, {result: 1}]}
    expect: {output: [a, c], findings: []}

  - name: each pass of a loop has a command key of its own
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: none}
          none: {type: var, set: {keys: "{ {} }"}, next: each}
          each:
            type: for
            each: number
            in: [1, 2, 3]
            static: [{name: own, value: "{{ command.key }}"}]
            body: keep
            next: done
          keep: {type: var, set: {"keys[own]": true, "keys[command.key]": true}, next: each.continue}
          done: {type: end, return: "{ [True for key in keys] }"}
    expect: {result: [true, true, true, true, true, true]}
