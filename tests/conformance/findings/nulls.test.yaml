description: Values that may be null or missing, and the guards that narrow them.
cases:
  - name: an optional variable is used without a guard
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: say, text: "{{ floor + 1 }} {{ floor > 2 }}"}
    expect:
      findings: [maybe-null]
      rendered: |
        warning[maybe-null]: `floor` may be null, and the calculation then fails
           ╭─ t.flow.yaml:4:30
           │
         3 │   look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
           │                                                   ──┬──
           │                                                     ╰──── declared here as optional
         4 │   use: {type: say, text: "{{ floor + 1 }} {{ floor > 2 }}"}
           │                              ──┬──           ──┬──
           │                                ╰──────────────────── may be null here
           │                                                │
           │                                                ╰──── also used here
           = help: add `isRequired: true` or a `defaultValue` to the marked declaration, or test the value first

  - name: a method of an optional variable
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: say, text: "{{ wing.title() }}"}
    expect:
      findings: [{code: maybe-null, message: {$contains: "`wing`"}}]

  - name: printing, storing and comparing for equality need no guard
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: say, text: "{{ floor }} {{ [wing] }} {{ floor == 2 }}"}
    expect:
      findings: []

  - name: tests in an expression narrow it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: say, text: "{{ (floor or 0) + 1 }} {{ wing and wing.title() }} {{ 0 if floor is None else floor + 1 }} {{ not wing or wing[0] }}"}
    expect:
      findings: []

  - name: a test of another variable is no guard
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: say, text: "{{ floor + 1 if wing else 0 }}"}
    expect:
      findings: [maybe-null]

  - name: a condition narrows only its own side
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: condition, expression: "{{ floor is not None }}", onTrue: known, onFalse: unknown}
          known: {type: say, text: "{{ floor + 1 }}"}
          unknown: {type: say, text: "{{ floor - 1 }}"}
    expect:
      findings: [{code: maybe-null, line: 6}]

  - name: an earlier case narrows the later ones
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: switch, cases: [{when: "{{ floor is None }}", next: done}, {when: "{{ floor > 2 }}", next: high}], next: done}
          high: {type: say, text: "{{ floor - 2 }}"}
          done: {type: end}
    expect:
      findings: []

  - name: a value that is set on the null side
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: condition, expression: "{{ floor is None }}", onTrue: fill, onFalse: tell}
          fill: {type: var, set: {floor: 0}, next: tell}
          tell: {type: say, text: "{{ floor + 1 }}"}
    expect:
      findings: []

  - name: null travels through a copy and a call
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: runFlow, flowName: t-Sub, args: {level: "{ floor }"}}
          sub: {type: start, label: Sub, params: [{name: level}], next: tell}
          tell: {type: say, text: "{{ level * 2 }}"}
    expect:
      findings: [{code: maybe-null, line: 6}]

  - name: an optional parameter that every call passes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: use}
          use: {type: runFlow, flowName: t-Sub, args: {level: 2}}
          sub: {type: start, label: Sub, params: [{name: level}], next: tell}
          tell: {type: say, text: "{{ level * 2 }}"}
    expect:
      findings: []

  - name: an optional input is read strictly
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: floor, dataType: number}, {name: guest, isRequired: true, properties: [{name: title, dataType: string}]}], next: use}
          use: {type: say, text: "{{ dictionary.floor + 1 }}"}
    expect:
      findings: [maybe-unset]
      rendered: |
        warning[maybe-unset]: `dictionary.floor` may be missing, and reading it then raises `KeyError`
           ╭─ t.flow.yaml:3:30
           │
         2 │   main: {type: start, label: Main, input: [{name: floor, dataType: number}, {name: guest, isRequired: true, properties: [{name: title, dataType: string}]}]…
           │                                                   ──┬──
           │                                                     ╰──── declared here as optional
         3 │   use: {type: say, text: "{{ dictionary.floor + 1 }}"}
           │                              ────────┬───────
           │                                      ╰───────── may have no value here
           = help: add `isRequired: true` or a `defaultValue` to the marked declaration, or read it with `.get(…)` and a default

  - name: an optional property is read strictly
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: floor, dataType: number}, {name: guest, isRequired: true, properties: [{name: title, dataType: string}]}], next: use}
          use: {type: say, text: "{{ dictionary.guest.title.upper() }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: dictionary.guest.title}}]

  - name: get without a default gives null
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: floor, dataType: number}, {name: guest, isRequired: true, properties: [{name: title, dataType: string}]}], next: use}
          use: {type: say, text: "{{ dictionary.get('floor') + 1 }}"}
    expect:
      findings: [maybe-null]

  - name: get with a default, a membership test and a placeholder are safe
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: floor, dataType: number}, {name: guest, isRequired: true, properties: [{name: title, dataType: string}]}], next: use}
          use: {type: say, text: "{{ dictionary.guest.get('title', '').upper() * dictionary.get('floor', 1) }} {{ dictionary.floor if 'floor' in dictionary else 0 }} ${dictionary.floor}"}
    expect:
      findings: []

  - name: a search may find nothing
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: use}
          use: {type: say, text: "{{ re.search('[0-9]+', sys.query)[0] }}"}
    expect:
      findings: [{code: maybe-null, help: test the match first}]

  - name: null that the flow sets, with a flag beside it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {best: null, found: false}, next: each}
          each: {type: for, each: word, in: "{ sys.query.split() }", body: keep, next: test}
          keep: {type: var, set: {best: "{ word }", found: true}, next: each.continue}
          test: {type: condition, expression: "{{ found }}", onTrue: tell}
          tell: {type: say, text: "{{ best.upper() }}"}
    expect:
      findings: []

  - name: a flow that returns nothing on one path
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: t-Sub, next: use}
          use: {type: say, text: "{{ result.total }}"}
          sub: {type: start, label: Sub, next: test}
          test: {type: condition, expression: "{{ sys.query }}", onTrue: back}
          back: {type: end, return: {total: 1}}
    expect:
      findings: [{code: maybe-null, help: {$contains: return a value}}]

  - name: tests of several values at once
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: say, text: "{{ floor + 1 if all([wing, floor]) else 0 }} {{ None not in (wing, floor) and floor > 1 }}"}
    expect:
      findings: []

  - name: one of two values is there
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: condition, expression: "{{ floor or wing }}", onTrue: tell}
          tell: {type: say, text: "{{ (floor or wing) * 2 }}"}
    expect:
      findings: []

  - name: a list of the missing values
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: condition, expression: "{{ [name for name, value in {'floor': floor}.items() if not value] != [] }}", onFalse: tell}
          tell: {type: say, text: "{{ floor + 1 }}"}
    expect:
      findings: []

  - name: a node that only computes has a handler for it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, extract: [{name: floor, dataType: number}, {name: wing, dataType: string}], next: use}
          use: {type: var, set: {above: "{ floor + 1 }"}, onError: done}
          done: {type: end}
    expect:
      findings: []

  - name: undeclared data is never doubted
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: tool, name: room, next: use}
          use: {type: say, text: "{{ result.floor + 1 }} {{ result.wing.title() }}"}
    expect:
      findings: []

  - name: the default of max
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: note, dataType: string}, {name: state, enumValues: [paid, open], isRequired: true}]}}], next: use}
          use: {type: var, set: {best: "{ max(dictionary.rows, key=lambda row: row.state, default=None) }"}, next: tell}
          tell: {type: say, text: "{{ best.state }}"}
    expect:
      findings: [maybe-null]
