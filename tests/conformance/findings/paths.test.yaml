description: Paths that no run can take, and one finding for one mistake.
cases:
  - name: two conditions that test the same flag
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: invite, dataType: boolean, isRequired: true}], next: first}
          first: {type: condition, expression: $<dictionary.invite>, onTrue: find, onFalse: call}
          find: {type: var, set: {slot: noon}, next: call}
          call: {type: runFlow, flowName: t-Sub, next: second}
          second: {type: condition, expression: $<dictionary.invite>, onTrue: tell}
          tell: {type: say, text: "{{ slot }}"}
          sub: {type: start, label: Sub, next: set}
          set: {type: assignment, pairs: {other: true}}
    expect:
      findings: []

  - name: a call between them changes the flag
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: invite, dataType: boolean, isRequired: true}], next: first}
          first: {type: condition, expression: $<dictionary.invite>, onTrue: find, onFalse: call}
          find: {type: var, set: {slot: noon}, next: call}
          call: {type: runFlow, flowName: t-Sub, next: second}
          second: {type: condition, expression: $<dictionary.invite>, onTrue: tell}
          tell: {type: say, text: "{{ slot }}"}
          sub: {type: start, label: Sub, next: set}
          set: {type: assignment, pairs: {invite: true}}
    expect:
      findings: [maybe-unset]

  - name: a test is repeated inside an expression
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: k, enumValues: [x, y], isRequired: true}, {name: n, dataType: number, isRequired: true}], next: test}
          test: {type: condition, expression: "${dictionary.k} === 'x'", onTrue: keep, onFalse: done}
          keep: {type: var, set: {fee: 5}, next: done}
          done: {type: end, return: "{ fee if dictionary.k == 'x' else 0 }"}
    expect:
      findings: []

  - name: the opposite test guards a read
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: k, enumValues: [x, y], isRequired: true}, {name: n, dataType: number, isRequired: true}], next: test}
          test: {type: condition, expression: "{{ dictionary.n > 8 }}", onTrue: keep, onFalse: done}
          keep: {type: var, set: {fee: 5}, next: done}
          done: {type: end, return: "{ dictionary.n <= 8 or fee }"}
    expect:
      findings: []

  - name: a wider test does not
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: k, enumValues: [x, y], isRequired: true}, {name: n, dataType: number, isRequired: true}], next: test}
          test: {type: condition, expression: "{{ dictionary.n > 8 }}", onTrue: keep, onFalse: done}
          keep: {type: var, set: {fee: 5}, next: done}
          done: {type: end, return: "{ dictionary.n < 8 or fee }"}
    expect:
      findings: [maybe-unset]

  - name: the other choice of an enum guards a read
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: k, enumValues: [x, y], isRequired: true}, {name: n, dataType: number, isRequired: true}], next: test}
          test: {type: condition, expression: "${dictionary.k} === 'x'", onTrue: keep, onFalse: done}
          keep: {type: var, set: {fee: 5}, next: done}
          done: {type: end, return: "{ 0 if dictionary.k == 'y' else fee }"}
    expect:
      findings: []

  - name: a callee sets a flag together with a value
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: test}
          test: {type: condition, expression: $<dictionary.ok>, onFalse: tell}
          tell: {type: say, text: "{{ dictionary.reason }}"}
          sub: {type: start, label: Sub, next: pick}
          pick: {type: condition, expression: "{{ sys.query }}", onTrue: good, onFalse: bad}
          good: {type: assignment, pairs: {ok: true}}
          bad: {type: assignment, pairs: {ok: false, reason: small}}
    expect:
      findings: []

  - name: a callee sets the flag alone on one path
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: test}
          test: {type: condition, expression: $<dictionary.ok>, onFalse: tell}
          tell: {type: say, text: "{{ dictionary.reason }}"}
          sub: {type: start, label: Sub, next: pick}
          pick: {type: condition, expression: "{{ sys.query }}", onTrue: good, onFalse: bad}
          good: {type: assignment, pairs: {ok: false}}
          bad: {type: assignment, pairs: {ok: false, reason: small}}
    expect:
      findings: [maybe-unset]

  - name: a counter says that a pass has run
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {round: 0}, next: more}
          more: {type: condition, expression: "{{ round < 3 }}", onTrue: draft, onFalse: done}
          draft: {type: var, set: {text: "{ text + '!' if round > 0 else 'Hi' }", round: "{ round + 1 }"}, next: more}
          done: {type: end, return: "{ text }"}
    expect:
      findings: []

  - name: a misspelt edge that is close to two nodes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: con}
          con: {type: say, text: One, next: co1}
          con1: {type: end}
    expect:
      findings: [unknown-node]

  - name: a misspelt parameter is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, args: {cap: 1}}
          sub: {type: start, label: Sub, params: [{name: capp, isRequired: true}], next: tell}
          tell: {type: say, text: "{{ cap }}"}
    expect:
      findings: [{code: unset-variable, line: 4}]

  - name: a loop may start again after its last pass
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: n, in: [1], body: test, next: each}
          test: {type: condition, expression: "{{ sys.query }}", onTrue: done, onFalse: each.continue}
          done: {type: end}
    expect:
      findings: []

  - name: a path that no run takes still widens a type
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {last: ""}, next: each}
          each: {type: for, each: n, in: [1, 2], body: keep, next: done}
          keep: {type: var, set: {last: "{ n }"}, next: each.continue}
          done: {type: end, return: "{ last if last else len(last) }"}
    expect:
      findings: []

  - name: a switch that covers an enum
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, isRequired: true, enumValues: [gold, basic]}], next: pick}
          pick: {type: switch, cases: [{when: "${dictionary.tier} === 'gold'", next: gold}, {when: "${dictionary.tier} === 'basic'", next: basic}], next: tell}
          gold: {type: var, set: {rate: 2}, next: tell}
          basic: {type: var, set: {rate: 1}, next: tell}
          tell: {type: say, text: "{{ rate }}"}
    expect:
      findings: []

  - name: a switch that leaves a choice out
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, isRequired: true, enumValues: [gold, basic, trial]}], next: pick}
          pick: {type: switch, cases: [{when: "${dictionary.tier} === 'gold'", next: gold}, {when: "${dictionary.tier} === 'basic'", next: basic}], next: tell}
          gold: {type: var, set: {rate: 2}, next: tell}
          basic: {type: var, set: {rate: 1}, next: tell}
          tell: {type: say, text: "{{ rate }}"}
    expect:
      findings: [maybe-unset]

  - name: a case that an earlier one takes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: tier, isRequired: true, enumValues: [gold, basic]}], next: pick}
          pick: {type: switch, cases: [{when: "${dictionary.tier} === 'gold'", next: done}, {when: "${dictionary.tier} === 'gold'", next: done}]}
          done: {type: end}
    expect:
      findings: [{code: impossible-comparison, message: {$contains: an earlier case}}]

  - name: a lost edge is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: say, text: One}
          two: {type: say, text: Two, next: three}
          three: {type: say, text: Three, next: four}
          four: {type: end}
    expect:
      findings: [{code: unreachable, message: "the node `two` can never run, and nor can the 2 nodes after it"}]

  - name: a key that nothing sets is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: one}
          one: {type: say, text: "${dictionary.guest}", next: two}
          two: {type: say, text: "${dictionary.guest}"}
    expect:
      findings: [{code: never-set, line: 3}]

  - name: forgotten braces are one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {count: 1}, next: add}
          add: {type: var, set: {total: "count + 1"}, next: tell}
          tell: {type: say, text: "{{ total - 1 }} {{ total > 2 }}"}
    expect:
      findings: [{code: type-mismatch, line: 4}]
      rendered: |
        error[type-mismatch]: `count + 1` is kept as text, because it has no braces around it
           ╭─ t.flow.yaml:4:34
           │
         4 │   add: {type: var, set: {total: "count + 1"}, next: tell}
           │                                  ────┬────
           │                                      ╰────── not computed
         5 │   tell: {type: say, text: "{{ total - 1 }} {{ total > 2 }}"}
           │                               ────┬────       ────┬────
           │                                   ╰────────────────────── cannot subtract a number from text
           │                                                   │
           │                                                   ╰────── cannot tell whether text is less than a number
           = help: for its value, write `{{ count + 1 }}`
           = fix: add: {type: var, set: {total: "{{ count + 1 }}"}, next: tell}

  - name: a misspelt function with a key is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ osrted([1], key=lambda n: -n) }}"}
    expect:
      findings: [unset-variable]

  - name: a switch that covers an enum in a loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: note, dataType: string}, {name: state, enumValues: [paid, open], isRequired: true}]}}], next: use}
          use: {type: for, each: row, in: "{ dictionary.rows }", body: pick}
          pick: {type: switch, cases: [{when: "{{ row.state == 'paid' }}", next: use.continue}, {when: "{{ row.state == 'open' }}", next: use.continue}]}
    expect:
      findings: []

  - name: a switch that leaves a choice out in a loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: note, dataType: string}, {name: state, enumValues: [paid, open], isRequired: true}]}}], next: use}
          use: {type: for, each: row, in: "{ dictionary.rows }", body: pick}
          pick: {type: switch, cases: [{when: "{{ row.state == 'paid' }}", next: use.continue}]}
    expect:
      findings: [unwired-output]
