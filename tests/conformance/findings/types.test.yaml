description: Findings that follow from the types of values.
cases:
  - name: a quoted number is text
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {n: "1"}, next: b}
          b: {type: end, return: "{{ dictionary.n + 1 }}"}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: cannot add text and a number
           ╭─ main.flow.yaml:4:30
           │
         3 │   a: {type: assignment, pairs: {n: "1"}, next: b}
           │                                    ─┬─
           │                                     ╰─── set to text here
         4 │   b: {type: end, return: "{{ dictionary.n + 1 }}"}
           │                              ────────┬───────
           │                                      ╰───────── wrong type
           = help: to calculate, convert the text with `int(…)` or `float(…)`; to join, convert the number with `str(…)`

  - name: a key is judged by the write that reaches the read
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {n: "1"}, next: b}
          b: {type: assignment, pairs: {n: "{{ int(dictionary.n) }}"}, next: c}
          c: {type: end, return: "{{ dictionary.n + 1 }}"}
    expect:
      findings: []

  - name: one path on which it works is enough
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: go}], next: a}
          a: {type: var, set: {n: none}, next: b}
          b: {type: condition, expression: $<dictionary.go>, onTrue: c, onFalse: d}
          c: {type: var, set: {n: 1}, next: d}
          d: {type: end, return: "{{ n + 1 }}"}
    expect:
      findings: []

  - name: a later pass of a loop may bring another type
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: var, set: {best: null}, next: b}
          b: {type: for, each: x, in: [1, 2], body: c}
          c: {type: var, set: {best: "{{ x if best is None or x > best else best }}"}, next: b.continue}
    expect:
      findings: []

  - name: a null that a test keeps out is not reported
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: runFlow, flowName: main-Page}
          page: {type: start, label: Page, params: [{name: limit}], next: b}
          b: {type: end, return: "{{ limit is None or limit > 3 }}"}
    expect:
      findings: []

  - name: an answer without extract is text
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: agent, prompts: [{role: user, content: Rate it}], next: b}
          b: {type: end, return: "{{ result.score }}"}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: cannot read `.score` of text
           ╭─ main.flow.yaml:4:30
           │
         3 │   a: {type: agent, prompts: [{role: user, content: Rate it}], next: b}
           │   ┬
           │   ╰── set to text here
         4 │   b: {type: end, return: "{{ result.score }}"}
           │                              ───┬──
           │                                 ╰──── wrong type
           = help: if the text is JSON, parse it with `json.loads(…)`; to call a method, add `()`

  - name: an answer with extract is an object
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: agent, prompts: [{role: user, content: Rate it}], extract: [{name: score, isRequired: true}], next: b}
          b: {type: end, return: "{{ result.score }}"}
    expect:
      findings: []

  - name: a type comes back from a sub-flow
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: runFlow, flowName: main-Count, next: b}
          b: {type: end, return: "{{ len(result) }}"}
          count: {type: start, label: Count, next: c}
          c: {type: end, return: 3}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: `len` needs text, an array or an object, but this is a number
           ╭─ main.flow.yaml:4:34
           │
         4 │   b: {type: end, return: "{{ len(result) }}"}
           │                                  ───┬──
           │                                     ╰──── wrong type
           │
         6 │   c: {type: end, return: 3}
           │                          ┬
           │                          ╰── set to a number here
           = help: if you mean its digits, `str(…)` converts it to text

  - name: a sub-flow may change the type of a key
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {n: "1"}, next: b}
          b: {type: runFlow, flowName: main-Parse, next: c}
          c: {type: end, return: "{{ dictionary.n + 1 }}"}
          parse: {type: start, label: Parse, next: d}
          d: {type: assignment, pairs: {n: "{{ int(dictionary.n) }}"}}
    expect:
      findings: []

  - name: a handler sees what was written before the failure
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: d, isRequired: true}], next: a}
          a: {type: var, set: {n: a}, next: b}
          b: {type: var, set: {n: 1, m: "{{ 1 / dictionary.d }}"}, onError: c}
          c: {type: end, return: "{{ n + 1 }}"}
    expect:
      findings: []

  - name: an argument must fit its parameter
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: runFlow, flowName: main-Pay, args: {order: {total: lots}}}
          pay: {type: start, label: Pay, params: [{name: order, properties: [{name: total, dataType: number}]}]}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: `order.total` must be a number, but is "lots"
           ╭─ main.flow.yaml:3:64
           │
         3 │   a: {type: runFlow, flowName: main-Pay, args: {order: {total: lots}}}
           │                                                                ──┬─
           │                                                                  ╰─── wrong type
         4 │   pay: {type: start, label: Pay, params: [{name: order, properties: [{name: total, dataType: number}]}]}
           │                                                                             ──┬──
           │                                                                               ╰──── declared here
           = help: give it such a value, or change the `dataType`

  - name: text that spells a number fits a number
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: runFlow, flowName: main-Pay, args: {total: "12"}}
          pay: {type: start, label: Pay, params: [{name: total, dataType: number}]}
    expect:
      findings: []

  - name: a default must fit
    files:
      main.flow.yaml: |
        variables: [{name: tier, enumValues: [gold, basic], defaultValue: silver}]
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: end}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: the default is invalid: `tier` must be one of "gold" or "basic", but is "silver"
           ╭─ main.flow.yaml:1:67
           │
         1 │ variables: [{name: tier, enumValues: [gold, basic], defaultValue: silver}]
           │                                                                   ───┬──
           │                                                                      ╰──── wrong type
           = help: use one of those, or add this to its `enumValues`

  - name: a static value must fit
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: say, text: Hi, static: [{name: tags, dataType: array, value: "a, b"}]}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: `tags` must be an array, but is "a, b"
           ╭─ main.flow.yaml:3:74
           │
         3 │   a: {type: say, text: Hi, static: [{name: tags, dataType: array, value: "a, b"}]}
           │                                            ──┬─                          ───┬──
           │                                              ╰─────────────────────────────────── declared here
           │                                                                             │
           │                                                                             ╰──── wrong type
           = help: give it such a value, or change the `dataType`

  - name: a loop needs an array
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {names: "Ann, Bo"}, next: b}
          b: {type: loop, readFrom: dictionary.names, setTo: dictionary.name, body: b.continue}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: `readFrom` needs an array, but this is text
           ╭─ main.flow.yaml:4:29
           │
         3 │   a: {type: assignment, pairs: {names: "Ann, Bo"}, next: b}
           │                                        ────┬────
           │                                            ╰────── set to text here
         4 │   b: {type: loop, readFrom: dictionary.names, setTo: dictionary.name, body: b.continue}
           │                             ────────┬───────
           │                                     ╰───────── wrong type
           = help: turn it into an array first, with `.split(…)` or `json.loads(…)`

  - name: the session holds no array
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: var, set: {session.tags: [a, b]}}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: the session cannot hold an array
           ╭─ main.flow.yaml:3:38
           │
         3 │   a: {type: var, set: {session.tags: [a, b]}}
           │                                      ───┬──
           │                                         ╰──── wrong type
           = help: it holds only text, numbers, booleans and null; use the dictionary, or store `json.dumps(…)`

  - name: a condition cannot order an array
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: a}
          a: {type: condition, expression: $<dictionary.rows> > 0}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: a condition cannot compare an array
           ╭─ main.flow.yaml:3:36
           │
         2 │   main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: a}
           │                                                   ──┬─
           │                                                     ╰─── declared as an array here
         3 │   a: {type: condition, expression: $<dictionary.rows> > 0}
           │                                    ─────────┬────────
           │                                             ╰────────── wrong type
           = help: it can only be tested for truth or compared with null; an expression can do more, as in `{{ len(…) > 0 }}`

  - name: a condition can compare an array with null
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true}], next: a}
          a: {type: condition, expression: $<dictionary.rows> !== null}
    expect:
      findings: []

  - name: a clone has the types of its element
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {rows: [{id: 1}]}, next: b}
          b: {type: parallelContext, flowName: main-Row, contextCollection: dictionary.rows}
          row: {type: start, label: Row, next: c}
          c: {type: say, text: "{{ dictionary.id.upper() }}"}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: a number has no method `upper`
           ╭─ main.flow.yaml:6:42
           │
         3 │   a: {type: assignment, pairs: {rows: [{id: 1}]}, next: b}
           │                                       ────┬────
           │                                           ╰────── set to a number here
           │
         6 │   c: {type: say, text: "{{ dictionary.id.upper() }}"}
           │                                          ──┬──
           │                                            ╰──── wrong type
           = help: `str(…)` converts it to text

  - name: a branch has the types that it inherits
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {id: 1}, next: b}
          b: {type: parallel, branches: [{flowName: main-Row, useParentDictionary: true}]}
          row: {type: start, label: Row, next: c}
          c: {type: say, text: "{{ '#' + dictionary.inheritDictionary.id }}"}
    expect:
      findings: [type-mismatch]
      rendered: |
        error[type-mismatch]: cannot add text and a number
           ╭─ main.flow.yaml:6:28
           │
         3 │   a: {type: assignment, pairs: {id: 1}, next: b}
           │                                     ┬
           │                                     ╰── set to a number here
           │
         6 │   c: {type: say, text: "{{ '#' + dictionary.inheritDictionary.id }}"}
           │                            ──────────────────┬──────────────────
           │                                              ╰──────────────────── wrong type
           = help: to calculate, convert the text with `int(…)` or `float(…)`; to join, convert the number with `str(…)`

  - name: writing an element widens its container
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: var, set: {row: {n: a}, row.n: 1}, next: b}
          b: {type: end, return: "{{ row.n + 1 }}"}
    expect:
      findings: []

  - name: a mistake that is reported causes no other
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: var, set: {n: "{{ 1 + }}"}, next: b}
          b: {type: end, return: "{{ n.x + 1 }}"}
    expect:
      findings: [syntax]

  - name: text is compared with a number
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {score: "30"}, next: b}
          b: {type: condition, expression: $<dictionary.score> > 25}
    expect:
      findings: [text-compared-with-number]
      rendered: |
        warning[text-compared-with-number]: this compares text with a number
           ╭─ main.flow.yaml:4:36
           │
         3 │   a: {type: assignment, pairs: {score: "30"}, next: b}
           │                                        ──┬─
           │                                          ╰─── set to text here
         4 │   b: {type: condition, expression: $<dictionary.score> > 25}
           │                                    ────────────┬───────────
           │                                                ╰───────────── this comparison
           = help: text that spells no number compares as NaN, and empty text as 0; make both numbers, with `float(…)` or `dataType: number`, or both text

  - name: a number is compared with a number
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: assignment, pairs: {score: 30}, next: b}
          b: {type: condition, expression: $<dictionary.score> > 25}
    expect:
      findings: []

  - name: allow silences a comparison
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: a}
          a: {type: condition, expression: "{{ current_day }} > 25", allow: [text-compared-with-number]}
    expect:
      findings: []

  - name: a misspelt enum value
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, dataType: string, enumValues: [gold, basic]}], next: a}
          a: {type: condition, expression: $<dictionary.tier> === "glod"}
    expect:
      findings: [impossible-comparison]
      rendered: |
        warning[impossible-comparison]: the value is never `glod`: it can only be `gold` or `basic`
           ╭─ main.flow.yaml:3:59
           │
         2 │   main: {type: start, label: Main, input: [{name: tier, dataType: string, enumValues: [gold, basic]}], next: a}
           │                                                   ──┬─
           │                                                     ╰─── its enum is declared here
         3 │   a: {type: condition, expression: $<dictionary.tier> === "glod"}
           │                                                           ───┬──
           │                                                              ╰──── does not test what it seems to
           = help: did you mean `gold`?
           = fix: a: {type: condition, expression: $<dictionary.tier> === "gold"}

  - name: a value of the enum
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, dataType: string, enumValues: [gold, basic]}], next: a}
          a: {type: condition, expression: $<dictionary.tier> === "gold"}
    expect:
      findings: []

  - name: a fallback widens an enum
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, dataType: string, enumValues: [gold, basic]}], next: a}
          a: {type: condition, expression: ($<dictionary.tier> ?? "none") === "none"}
    expect:
      findings: []

  - name: the enum of a property of a loop element
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, item: {dataType: object, properties: [{name: state, enumValues: [open, paid], isRequired: true}]}, dataType: array}], next: a}
          a: {type: for, each: row, in: $<dictionary.rows>, body: b}
          b: {type: say, text: "{{ row.state in ['open', 'late'] }}", next: a.continue}
    expect:
      findings: [impossible-comparison]
      rendered: |
        warning[impossible-comparison]: the value is never `late`: it can only be `open` or `paid`
           ╭─ main.flow.yaml:4:50
           │
         2 │ … main: {type: start, label: Main, input: [{name: rows, item: {dataType: object, properties: [{name: state, enumValues: [open, paid], isRequired: true}]}, dataType: array}], next: a}
           │                                                                                                      ──┬──
           │                                                                                                        ╰──── its enum is declared here
           │
         4 │   b: {type: say, text: "{{ row.state in ['open', 'late'] }}", next: a.continue}
           │                                                  ───┬──
           │                                                     ╰──── does not test what it seems to
           = help: compare with one of those, or add this to its `enumValues`

  - name: a path into an array
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array}], next: a}
          a: {type: say, text: $<dictionary.rows.length> rows}
    expect:
      findings: [empty-placeholder]
      rendered: |
        warning[empty-placeholder]: this is always empty: `dictionary.rows` is an array, which has no key `length`
           ╭─ main.flow.yaml:3:24
           │
         2 │   main: {type: start, label: Main, input: [{name: rows, dataType: array}], next: a}
           │                                                   ──┬─
           │                                                     ╰─── declared as an array here
         3 │   a: {type: say, text: $<dictionary.rows.length> rows}
           │                        ────────────┬────────────
           │                                    ╰────────────── always empty
           = help: an expression can count: `{{ len(dictionary.rows) }}`

  - name: a path into an object
    files:
      main.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: box, dataType: object}], next: a}
          a: {type: say, text: $<dictionary.box.length> cm}
    expect:
      findings: []
