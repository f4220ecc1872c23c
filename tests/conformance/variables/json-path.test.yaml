description: JSONPath in extract. The RFC's own cases are in its compliance suite.
cases:
  - name: a singular query gives its value, and any other an array
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find:
            type: tool
            name: find
            extract:
              - {name: a, jsonPath: "$.lines[-1]['unit price']"}
              - {name: b, jsonPath: "result.lines[0].sku"}
              - {name: c, jsonPath: "$.lines[?@.sku == 'A'].sku"}
              - {name: d, jsonPath: $..sku}
              - {name: e, jsonPath: $.nothing.here, defaultValue: none}
              - {name: f, jsonPath: "$.nothing[*]", defaultValue: [none], isRequired: true}
              - {name: g, jsonPath: "$.lines[?match(@.sku, '[B-Z]') && length(@) > 1]['unit price']"}
              - name: h
                jsonPath: >
                  result['lines']
                  [::-1].sku
            next: done
          done: {type: end, return: "{ [a, b, c, d, e, f, g, h] }"}
    mocks: {find: {result: {lines: [{sku: A}, {sku: B, unit price: 2}]}}}
    expect: {findings: [], result: [2, A, [A], [A, B], none, [], [2], [B, A]]}

  - name: filters compare as JSON does, and large integers exactly
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find:
            type: tool
            name: find
            extract: [{name: ones, jsonPath: "$[?@ == 1]"}, {name: large, jsonPath: "$[?@ > 9007199254740992]"}]
            next: done
          done: {type: end, return: "{ [ones, large] }"}
    mocks: {find: {result: [1, true, "1", 1.0, 9007199254740992, 9007199254740993]}}
    expect: {result: [[1, 1], [9007199254740993]]}

  - name: a mistake is shown at its place in the query
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find:
            type: tool
            name: find
            extract:
              - {name: a, jsonPath: "$.lines[?@.sku = 'A']"}
              - {name: b, jsonPath: order.id}
              - {name: c, jsonPath: $.first-name}
              - {name: d, jsonPath: "$[\"a\"][?@.* > 1]"}
              - {name: e, jsonPath: "$[?lenght(@) > 1]"}
              - {name: f, jsonPath: "$.lines[0"}
    expect:
      findings:
        - {code: syntax, line: 7, column: 45, endColumn: 46}
        - {code: syntax, line: 8, column: 29, help: {$contains: $.order.id}}
        - {code: syntax, line: 9, column: 36, endColumn: 37}
        - {code: syntax, line: 10, column: 40, endColumn: 43}
        - {code: syntax, line: 11, column: 33, endColumn: 39, help: {$contains: length}}
        - {code: syntax, line: 12}
      rendered: |
        error[syntax]: JSONPath has no operator `=`
           ╭─ App.flow.yaml:7:45
           │
         7 │       - {name: a, jsonPath: "$.lines[?@.sku = 'A']"}
           │                                             ┬
           │                                             ╰── here
           = help: write `==`
           = fix: - {name: a, jsonPath: "$.lines[?@.sku == 'A']"}

        error[syntax]: a `jsonPath` starts with `$` or `result`
           ╭─ App.flow.yaml:8:29
           │
         8 │       - {name: b, jsonPath: order.id}
           │                             ────┬───
           │                                 ╰───── here
           = help: write `$.order.id`
           = fix: - {name: b, jsonPath: "$.order.id"}

        error[syntax]: expected `.`, `[` or the end of the query, but found `-`
           ╭─ App.flow.yaml:9:36
           │
         9 │       - {name: c, jsonPath: $.first-name}
           │                                    ┬
           │                                    ╰── here
           = help: a key with a space or punctuation in it goes in brackets: `$['first-name']`

        error[syntax]: one value is needed here, but this query can select several
            ╭─ App.flow.yaml:10:40
            │
         10 │       - {name: d, jsonPath: "$[\"a\"][?@.* > 1]"}
            │                                        ─┬─
            │                                         ╰─── here
            = help: use only keys and indexes, or put it in `count(…)` or `value(…)`

        error[syntax]: JSONPath has no `lenght`
            ╭─ App.flow.yaml:11:33
            │
         11 │       - {name: e, jsonPath: "$[?lenght(@) > 1]"}
            │                                 ───┬──
            │                                    ╰──── here
            = help: write `length`
            = fix: - {name: e, jsonPath: "$[?length(@) > 1]"}

        error[syntax]: expected `,` or `]`, but the query ends
            ╭─ App.flow.yaml:12:38
            │
         12 │       - {name: f, jsonPath: "$.lines[0"}
            │                                      ┬
            │                                      ╰── here

  - name: a pattern of another dialect never matches, and gets a warning
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: a, jsonPath: '$[?search(@, "\\d")]'}], next: done}
          done: {type: end, return: "{ a }"}
    mocks: {find: {result: ["1", d]}}
    expect: {findings: [{code: impossible-comparison, severity: warning, line: 3, help: {$contains: "[0-9]"}}], result: []}

  - name: a query may nest 32 levels deep
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: a, jsonPath: "$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]"}], next: done}
          done: {type: end, return: "{ a }"}
    mocks: {find: {result: [1]}}
    expect: {findings: [], result: [1]}

  - name: a query may not nest 33 levels deep
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: a, jsonPath: "$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$[?$]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]"}]}
    expect: {findings: [{code: limit, line: 3}]}

  - name: descending through a value that is huge by sharing ends at the step limit
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: search}
          search: {type: runFlow, flowName: App-Huge, extract: [{name: found, jsonPath: $..absent}], onError: caught}
          caught: {type: end}
          every: {type: start, label: Every, next: collect}
          collect: {type: runFlow, flowName: App-Huge, extract: [{name: found, jsonPath: $..*}]}
          same: {type: start, label: Same, next: compare}
          compare: {type: runFlow, flowName: App-Huge, extract: [{name: found, jsonPath: "$[?@ == $[0]]"}]}
          huge: {type: start, label: Huge, static: [{name: tree, value: [1]}], next: each}
          each: {type: for, each: level, in: "{ range(100) }", body: double, next: back}
          double: {type: var, set: {tree: "{ [tree, tree] }"}, next: each.continue}
          back: {type: end, return: "{ tree }"}
    entry: App-Main
    limits: {steps: 1000000}
    expect: {error: {type: LimitError, node: search, message: {$contains: step}}}

  - name: selecting all of such a value ends at the memory limit
    files: *flow1
    entry: App-Every
    limits: {memory: 1000000}
    expect: {error: {type: LimitError, node: collect, message: {$contains: memory}}}

  - name: comparing such values ends at the step limit
    files: *flow1
    entry: App-Same
    limits: {steps: 1000000}
    expect: {error: {type: LimitError, node: compare}}

  - name: filters inside filters end at the step limit, but a pattern is compiled only once
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: once}
          once: {type: runFlow, flowName: App-Many, extract: [{name: found, jsonPath: "$[?match(@, '[0-9]*999')]"}], next: tell}
          tell: {type: say, text: "{{ found }}", next: cubic}
          cubic: {type: runFlow, flowName: App-Many, extract: [{name: found, jsonPath: "$[?$[?$[?@ == 0]]]"}]}
          many: {type: start, label: Many, next: back}
          back: {type: end, return: "{ [str(n) for n in range(2000)] }"}
    limits: {steps: 1000000}
    expect: {output: ['["999","1999"]'], error: {type: LimitError, node: cubic}}
