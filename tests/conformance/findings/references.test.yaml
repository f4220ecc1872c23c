description: Data named without a placeholder, and references without a store.
cases:
  - name: a path in a condition needs its placeholder
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: score}], next: test}
          test:
            type: condition
            expression: dictionary.score > 25
    expect:
      findings:
        - {code: bare-reference, severity: error, line: 5, column: 17, endLine: 5, endColumn: 33}
      rendered: |
        error[bare-reference]: Member access is not allowed in a condition: `dictionary.score` must be wrapped
           ╭─ App.flow.yaml:5:17
           │
         5 │     expression: dictionary.score > 25
           │                 ────────┬───────
           │                         ╰───────── not a placeholder
           = help: write `${dictionary.score}`
           = fix: expression: "${dictionary.score} > 25"

  - name: the message names member access and the help shows the wrapped form
    files: *flow1
    expect:
      findings: [{message: {$contains: Member access is not allowed}, help: {$contains: "${dictionary.score}"}}]

  - name: a bare word is neither data nor text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier}], next: size}
          size:
            type: switch
            cases:
              - {when: $<dictionary.tier> === gold, next: done}
          done: {type: end}
    expect: {findings: [{code: bare-reference, line: 6, column: 39, endLine: 6, endColumn: 43}]}

  - name: a path inside quotes is text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier}], next: test}
          test: {type: condition, expression: "$<dictionary.tier> === 'dictionary.score'"}
    expect: {findings: []}

  - name: a loop's references need a store
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: loop, readFrom: items, setTo: item, body: each.continue}
    expect:
      findings:
        - {code: invalid-reference, severity: error, line: 3, column: 32, endLine: 3, endColumn: 37, message: {$contains: expected dictionary.<path> or session.<key>}}
        - {code: invalid-reference, line: 3, column: 46, endLine: 3, endColumn: 50}
      rendered: |
        error[invalid-reference]: expected dictionary.<path> or session.<key>
           ╭─ App.flow.yaml:3:32
           │
         3 │   each: {type: loop, readFrom: items, setTo: item, body: each.continue}
           │                                ──┬──
           │                                  ╰──── this reference
           = help: write `dictionary.items`
           = fix: each: {type: loop, readFrom: dictionary.items, setTo: item, body: each.continue}

        error[invalid-reference]: expected dictionary.<path> or session.<key>
           ╭─ App.flow.yaml:3:46
           │
         3 │   each: {type: loop, readFrom: items, setTo: item, body: each.continue}
           │                                              ──┬─
           │                                                ╰─── this reference
           = help: write `dictionary.item`
           = fix: each: {type: loop, readFrom: items, setTo: dictionary.item, body: each.continue}

  - name: a store alone, an index and another root are no references
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: loop, readFrom: dictionary, setTo: dictionary.item, body: one.continue, next: two}
          two: {type: loop, readFrom: "dictionary.rows[0]", setTo: dictionary.item, body: two.continue, next: reply}
          reply: {type: agent, prompts: [{role: user, content: Hi}], assignTo: env.answer}
    expect:
      findings: [{code: invalid-reference, line: 3}, {code: invalid-reference, line: 4}, {code: invalid-reference, line: 5}]

  - name: setTo must differ from readFrom, however they are spelt
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: $<dictionary.items>, body: each.continue}
    expect: {findings: [{code: invalid-reference, line: 3, column: 57, endLine: 3, endColumn: 76}]}

  - name: a collection cannot be in the session or be a bare name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: parallelContext, flowName: App-Idle, contextCollection: session.orders, next: two}
          two: {type: parallelContext, flowName: App-Idle, contextCollection: orders}
          idle: {type: start, label: Idle}
    expect: {findings: [{code: invalid-reference, line: 3, column: 71, endLine: 3, endColumn: 85}, {code: invalid-reference, line: 4, column: 71, endLine: 4, endColumn: 77}]}

  - name: the results of branches cannot go to the session
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Idle}], assignTo: session.all}
          idle: {type: start, label: Idle}
    expect: {findings: [{code: invalid-reference, line: 3, column: 69, endLine: 3, endColumn: 80}]}
