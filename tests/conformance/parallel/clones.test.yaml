description: The parallelContext node.
cases:
  - name: each clone's dictionary replaces its element
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order}], next: fan}
          fan: {type: parallelContext, flowName: App-Line, contextCollection: dictionary.order.lines, next: done}
          done: {type: end, return: "{{ result }}"}
          line: {type: start, label: Line, input: [{name: n, isRequired: true}], next: set}
          set: {type: assignment, pairs: {twice: "{{ dictionary.n * 2 }}"}}
    input: {order: {id: 7, lines: [{n: 1}, {n: 2}]}}
    expect:
      findings: []
      result: [{n: 1, twice: 2}, {n: 2, twice: 4}]
      dictionary: {order: {id: 7, lines: [{n: 1, twice: 2}, {n: 2, twice: 4}]}}

  - name: an empty collection gives no clones
    files: *flow1
    input: {order: {lines: []}}
    expect: {dictionary: {order: {lines: []}}, nodes: [main, fan, done]}

  - name: a null collection stays null
    files: *flow1
    input: {order: {lines: null}}
    expect: {dictionary: {order: {lines: null}}, nodes: [main, fan, done]}

  - name: a missing collection stays missing
    files: *flow1
    expect: {dictionary: {}, nodes: [main, fan, done]}

  - name: an object is no collection
    files: *flow1
    input: {order: {lines: {n: 1}}}
    expect: {error: {type: TypeError, node: fan}}

  - name: one failure leaves the collection as it was
    files: *flow1
    input: {order: {lines: [{n: 1}, {}]}}
    expect: {error: {type: ValidationError, flow: App-Line, node: line}, dictionary: {order: {lines: [{n: 1}, {}]}}}

  - name: a clone sees the two markers and nothing of the parent
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: outer}, {name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Look, contextCollection: "${dictionary.items}"}
          look: {type: start, label: Look, next: set}
          set: {type: assignment, pairs: {seen: [$<dictionary.__callContext>, $<dictionary.caller>, $<dictionary.outer>]}}
    input: {outer: 1, items: [{}]}
    expect: {dictionary: {outer: 1, items: [{seen: [tool, parallel, null]}]}}

  - name: an element's own markers are put back
    files: *flow2
    input: {items: [{caller: Ann, __callContext: mine}]}
    keyOrder: true
    expect: {dictionary: {items: [{caller: Ann, __callContext: mine, seen: [tool, parallel, null]}]}}

  - name: other elements are wrapped, and arrays are not flattened
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Idle, contextCollection: dictionary.items}
          idle: {type: start, label: Idle}
    input: {items: [1, text, null, [2, 3]]}
    expect: {dictionary: {items: [{value: 1}, {value: text}, {value: null}, {value: [2, 3]}]}}

  - name: clones of one value do not share it
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: item}], next: set}
          set: {type: assignment, pairs: {items: [$<dictionary.item>, $<dictionary.item>]}, next: fan}
          fan: {type: parallelContext, flowName: App-Add, contextCollection: dictionary.items}
          add: {type: start, label: Add, next: more}
          more: {type: assignment, pairs: {n: "{{ dictionary.n + 1 }}"}}
    input: {item: {n: 0}}
    expect: {dictionary: {item: {n: 0}, items: [{n: 1}, {n: 1}]}}

  - name: args come from the parent and reach every clone
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rate, isRequired: true}, {name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Scale, contextCollection: dictionary.items, args: {by: $<dictionary.rate>}}
          scale: {type: start, label: Scale, params: [{name: by}], next: set}
          set: {type: assignment, pairs: {value: "{{ dictionary.value * by }}"}}
    input: {rate: 10, items: [1, 2]}
    expect: {dictionary: {rate: 10, items: [{value: 10}, {value: 20}]}, findings: []}

  - name: clones share the session id, and their answers go to result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Ask, contextCollection: dictionary.items, next: after}
          after: {type: agent, prompts: [{role: user, content: Last}]}
          ask: {type: start, label: Ask, next: reply}
          reply: {type: agent, prompts: [{role: user, content: $<dictionary.value>}]}
    input: {items: [One, Two]}
    message: Hi
    mocks: {reply: [{result: A}, {result: B}], after: {result: C}}
    expect:
      dictionary: {items: [{value: One, result: A}, {value: Two, result: B}]}
      output: [C]
      requests:
        - payload: {sessionId: session-1, messages: [{role: user, content: Hi}, {role: user, content: One}]}
        - payload: {sessionId: session-1, messages: [{role: user, content: Hi}, {role: user, content: Two}]}
        - payload: {messages: [{role: user, content: Hi}, {role: user, content: Last}]}

  - name: collect notes the error in the failed element
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: fan}
          fan: {type: parallelContext, flowName: App-Check, contextCollection: dictionary.items, onBranchError: collect}
          check: {type: start, label: Check, next: test}
          test: {type: condition, expression: $<dictionary.value> < 0, onTrue: stop}
          stop: {type: fail, message: $<dictionary.value> is negative}
    input: {items: [-1, 1]}
    expect:
      dictionary:
        items:
          - {value: -1, error: {type: Failure, message: -1 is negative, flow: App-Check, node: stop, details: {}}}
          - {value: 1}

  - name: clones hold branches that hold clones
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: fan}
          fan: {type: parallelContext, flowName: App-Row, contextCollection: dictionary.rows, maxConcurrency: 1}
          row: {type: start, label: Row, next: split}
          split:
            type: parallel
            branches: [{flowName: App-Cells, useParentDictionary: true, dictionaryKey: value}]
            maxConcurrency: 1
            assignTo: dictionary.value
          cells: {type: start, label: Cells, next: inner}
          inner: {type: parallelContext, flowName: App-Cell, contextCollection: dictionary.inheritDictionary, maxConcurrency: 1}
          cell: {type: start, label: Cell, next: wait}
          wait: {type: tool, name: wait, next: set}
          set: {type: assignment, pairs: {value: "{{ dictionary.value + result }}"}}
    input: {rows: [[1, 2], [3]]}
    mocks: {wait: {result: 10, delayMs: 5}}
    expect:
      dictionary:
        rows:
          - value: [{inheritDictionary: [{value: 11}, {value: 12}]}]
          - value: [{inheritDictionary: [{value: 13}]}]

  - name: a failure cancels the clones of a sibling too
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: fan}
          fan: {type: parallelContext, flowName: App-Row, contextCollection: dictionary.rows}
          row: {type: start, label: Row, next: inner}
          inner: {type: parallelContext, flowName: App-Cell, contextCollection: dictionary.value}
          cell: {type: start, label: Cell, next: wait}
          wait: {type: tool, name: wait}
    input: {rows: [[1, 2], [3]]}
    mocks: {wait: [{result: 0, delayMs: 50}, {result: 0, delayMs: 50}, {error: broken, delayMs: 5}]}
    expect:
      error: {type: ToolError, flow: App-Cell, node: wait}
      requests: [{cancelled: true}, {cancelled: true}, {cancelled: false}]
