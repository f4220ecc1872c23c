description: The keys of objects, as they pass through loops, calls, clones and `extract`.
cases:
  - name: through a loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: quantity, dataType: number, isRequired: true}]}}], next: first}
          first: {type: for, each: order, in: "{ dictionary.orders }", body: tell}
          tell: {type: say, text: "{{ order.quantty }}", next: first.continue}
    expect:
      findings: [{code: never-set, help: "did you mean `quantity`?"}]

  - name: through a comprehension
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: quantity, dataType: number, isRequired: true}]}}], next: first}
          first: {type: say, text: "{{ sum(order.quantty for order in dictionary.orders) }}"}
    expect:
      findings: [{code: never-set, help: "did you mean `quantity`?"}]

  - name: a key that the clones add
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: quantity, dataType: number, isRequired: true}]}}], next: first}
          first: {type: parallelContext, flowName: t-Price, contextCollection: dictionary.orders, next: tell}
          tell: {type: say, text: "{{ [order.amount + order.amuont for order in dictionary.orders] }}"}
          price: {type: start, label: Price, next: set}
          set: {type: assignment, pairs: {amount: "{{ dictionary.quantity * 2 }}"}}
    expect:
      findings: [{code: never-set, help: "did you mean `amount`?"}]

  - name: a sub-flow's result
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: tell}
          tell: {type: say, text: "{{ result.total }} {{ result.tax }}"}
          sub: {type: start, label: Sub, next: back}
          back: {type: end, return: {total: 1}}
    expect:
      findings: [{code: never-set, message: "this object has no key `tax`"}]

  - name: an extract from a sub-flow's result
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, extract: [{name: sum, jsonPath: $.totla}]}
          sub: {type: start, label: Sub, next: back}
          back: {type: end, return: {total: 1}}
    expect:
      findings: [{code: never-set, help: "did you mean `total`?"}]

  - name: a declared object may have other keys
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: quantity, dataType: number, isRequired: true}]}}], next: first}
          first: {type: say, text: "{{ dictionary.orders[0].note }}"}
    expect:
      findings: []

  - name: a misspelt key that is read twice is blamed where it is written
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {order: {amuont: 1}}, next: tell}
          tell: {type: say, text: "{{ order.amount }} {{ order.amount * 2 }}"}
    expect:
      findings: [{code: never-set, line: 3, help: "did you mean `amount`?"}]

  - name: a number never equals text
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: quantity, dataType: number, isRequired: true}]}}], next: first}
          first: {type: condition, expression: "{{ dictionary.orders[0].quantity == '1' }}"}
    expect:
      findings: [text-compared-with-number]

  - name: through max with a default
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: note, dataType: string}, {name: state, enumValues: [paid, open], isRequired: true}]}}], next: use}
          use: {type: var, set: {best: "{ max(dictionary.rows, key=lambda row: row.state, default=None) }"}, next: tell}
          tell: {type: say, text: "{{ best.staet if best else 0 }}"}
    expect:
      findings: [{code: never-set, help: "did you mean `state`?"}]

  - name: the words that a sub-flow returns in an object
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: tell}
          tell: {type: say, text: "{{ result.verdict == 'revise' }} {{ result.verdict == 'acept' }}"}
          sub: {type: start, label: Sub, next: pick}
          pick: {type: condition, expression: "{{ sys.query }}", onTrue: good, onFalse: bad}
          good: {type: end, return: {verdict: accept}}
          bad: {type: end, return: {verdict: revise, text: "{ sys.query }"}}
    expect:
      findings: [{code: impossible-comparison, help: "did you mean `accept`?"}]
