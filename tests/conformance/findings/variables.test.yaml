description: The names of variables, and which may be written.
cases:
  - name: custom, extracted and static variables are named in snake case
    files:
      App.flow.yaml: |
        variables: [{name: maxSize}]
        nodes:
          main: {type: start, label: Main, static: [{name: 2nd, value: 1}], next: find}
          find: {type: tool, name: find, extract: [{name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
    expect:
      findings: [{code: invalid-name, line: 1, column: 20, help: {$contains: max_size}}, {code: invalid-name, line: 3}, {code: invalid-name, line: 4}]
      rendered: |
        error[invalid-name]: `maxSize` is not a valid name
           ╭─ App.flow.yaml:1:20
           │
         1 │ variables: [{name: maxSize}]
           │                    ───┬───
           │                       ╰───── this name
           = help: a variable's name is up to 50 lower-case letters, digits and `_`, and starts with a letter: `max_size`
           = fix: variables: [{name: max_size}]

        error[invalid-name]: `2nd` is not a valid name
           ╭─ App.flow.yaml:3:52
           │
         3 │   main: {type: start, label: Main, static: [{name: 2nd, value: 1}], next: find}
           │                                                    ─┬─
           │                                                     ╰─── this name
           = help: a variable's name is up to 50 lower-case letters, digits and `_`, and starts with a letter

        error[invalid-name]: `aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa` is not a valid name
           ╭─ App.flow.yaml:4:51
           │
         4 │   find: {type: tool, name: find, extract: [{name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
           │                                                   ─────────────────────────┬─────────────────────────
           │                                                                            ╰─────────────────────────── this name
           = help: a variable's name is up to 50 lower-case letters, digits and `_`, and starts with a letter

  - name: fifty characters are allowed, and other locals and keys have freer names
    files:
      App.flow.yaml: |
        variables: [{name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]
        nodes:
          main: {type: start, label: Main, input: [{name: First Name}], params: [{name: maxSize}], next: set}
          set: {type: var, set: {Total: 1, größe: 2, results: 3}}
    expect: {findings: []}

  - name: result and exc cannot be assigned
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {result: 1, exc: 2}}
    expect:
      findings: [{code: reserved-name, line: 3, column: 26}, {code: reserved-name, line: 3, column: 37}]
      rendered: |
        error[reserved-name]: `result` is reserved and cannot be set
           ╭─ App.flow.yaml:3:26
           │
         3 │   set: {type: var, set: {result: 1, exc: 2}}
           │                          ───┬──
           │                             ╰──── reserved
           = help: choose another name

        error[reserved-name]: `exc` is reserved and cannot be set
           ╭─ App.flow.yaml:3:37
           │
         3 │   set: {type: var, set: {result: 1, exc: 2}}
           │                                     ─┬─
           │                                      ╰─── reserved
           = help: choose another name

  - name: no reserved name can be assigned
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {sys: 1, command: 1, agent: 1, conv: 1, const: 1, onError: 1, dictionary: 1, session: 1, class: 1, current_date: 1}}
    expect:
      findings: [reserved-name, reserved-name, reserved-name, reserved-name, reserved-name, reserved-name, reserved-name, reserved-name, reserved-name, reserved-name]

  - name: no reserved name can be declared
    files:
      App.flow.yaml: |
        variables: [{name: current_time}]
        nodes:
          main: {type: start, label: Main, params: [{name: onError}], next: each}
          each: {type: for, each: lambda, in: [1], body: find}
          find: {type: tool, name: find, extract: [{name: result}], static: [{name: conv, value: 1}], next: each.continue}
    expect: {findings: [reserved-name, reserved-name, reserved-name, reserved-name, reserved-name]}

  - name: a reserved word is an ordinary key in a store
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: class}], next: set}
          set: {type: var, set: {dictionary.result: 1, conv.session: 2}}
    expect: {findings: []}

  - name: a local cannot be named like a custom variable
    files:
      App.flow.yaml: |
        variables: [{name: region}]
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: region}]}
    expect:
      findings: [{code: duplicate-name, line: 4, column: 51}]
      rendered: |
        error[duplicate-name]: `region` is already a custom variable of this file
           ╭─ App.flow.yaml:4:51
           │
         1 │ variables: [{name: region}]
           │                    ───┬──
           │                       ╰──── declared here
           │
         4 │   find: {type: tool, name: find, extract: [{name: region}]}
           │                                                   ───┬──
           │                                                      ╰──── already in use
           = help: rename one of the two

  - name: nor can a parameter, an element or a static, and a list declares a name once
    files:
      App.flow.yaml: |
        variables: [{name: region}, {name: region}]
        nodes:
          main: {type: start, label: Main, params: [{name: region}], next: each}
          each: {type: for, each: region, in: [1], body: tell}
          tell: {type: say, text: Hi, static: [{name: region, value: 1}], next: each.continue}
    expect: {findings: [duplicate-name, duplicate-name, duplicate-name, duplicate-name]}

  - name: another file's custom variable takes no name away
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {region: eu}}
      Other.flow.yaml: |
        variables: [{name: region}]
        nodes:
          main: {type: start, label: Main}
    expect: {findings: []}

  - name: constants, sys, command and custom variables are read-only
    files:
      App.flow.yaml: |
        variables: [{name: tags}]
        const: {rate: 1}
        nodes:
          main: {type: start, label: Main, next: set}
          set:
            type: var
            set:
              const.rate: 2
              sys.query: hello
              command.id: other
              tags: []
              tags[0]: a
    expect:
      findings: [{code: read-only, line: 8}, {code: read-only, line: 9}, {code: read-only, line: 10}, {code: read-only, line: 11}, {code: read-only, line: 12}]
      rendered: |
        error[read-only]: `const.rate` is read-only
           ╭─ App.flow.yaml:8:7
           │
         8 │       const.rate: 2
           │       ─────┬────
           │            ╰────── cannot be set
           = help: set a local, or a name under `agent.`, `conv.` or `dictionary.`

        error[read-only]: `sys.query` is read-only
           ╭─ App.flow.yaml:9:7
           │
         9 │       sys.query: hello
           │       ────┬────
           │           ╰────── cannot be set
           = help: set a local, or a name under `agent.`, `conv.` or `dictionary.`

        error[read-only]: `command.id` is read-only
            ╭─ App.flow.yaml:10:7
            │
         10 │       command.id: other
            │       ─────┬────
            │            ╰────── cannot be set
            = help: set a local, or a name under `agent.`, `conv.` or `dictionary.`

        error[read-only]: `tags` is a custom variable, which only the host sets
            ╭─ App.flow.yaml:11:7
            │
          1 │ variables: [{name: tags}]
            │                    ──┬─
            │                      ╰─── declared here
            │
         11 │       tags: []
            │       ──┬─
            │         ╰─── cannot be set
            = help: keep the new value under another name

        error[read-only]: `tags` is a custom variable, which only the host sets
            ╭─ App.flow.yaml:12:7
            │
          1 │ variables: [{name: tags}]
            │                    ──┬─
            │                      ╰─── declared here
            │
         12 │       tags[0]: a
            │       ──┬─
            │         ╰─── cannot be set
            = help: keep the new value under another name

  - name: a copy of a read-only value can be changed
    files:
      App.flow.yaml: |
        variables: [{name: tags, dataType: array, defaultValue: [a]}]
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {mine: "{ tags }", "mine[0]": b, conv.tags: 1}, next: done}
          done: {type: end, return: "{ [tags, mine] }"}
    expect: {findings: [], result: [[a], [b]]}

  - name: statics that read each other in a cycle
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            static:
              - {name: net, value: "{{ gross - 1 }}"}
              - {name: gross, value: "{{ net + 1 }}"}
    expect:
      findings: [{code: circular-reference, message: {$contains: [net, gross]}}]
      rendered: |
        error[circular-reference]: the static variable `net` depends on itself: net → gross → net
           ╭─ App.flow.yaml:7:34
           │
         6 │       - {name: net, value: "{{ gross - 1 }}"}
           │                ─┬─
           │                 ╰─── declared here
         7 │       - {name: gross, value: "{{ net + 1 }}"}
           │                                  ─┬─
           │                                   ╰─── part of the cycle
           = help: to compute a variable from its earlier value, use a `var` node

  - name: a static that reads itself
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, params: [{name: n, isRequired: true}], next: tell}
          tell: {type: say, text: Hi, static: [{name: n, value: "{{ n + 1 }}"}]}
    expect: {findings: [{code: circular-reference, line: 3}]}

  - name: a shared dependency or a comprehension's variable is no cycle
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            static:
              - {name: top, value: "{{ left + right }}"}
              - {name: left, value: "{{ base }}"}
              - {name: right, value: "{{ [top for top in base] }}"}
              - {name: base, value: [1]}
            next: done
          done: {type: end, return: "{ top }"}
    expect: {findings: [], result: [1, 1]}

  - name: a jump, clones and a branch must pass what is required
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: all}
          all: {type: parallelContext, flowName: App-Work, contextCollection: dictionary.rows, next: both}
          both: {type: parallel, branches: [{flowName: App-Work}], next: go}
          go: {type: jumpFlow, flowName: App-Work}
          work: {type: start, label: Work, params: [{name: size, isRequired: true}, {name: mode, isRequired: true, defaultValue: fast}]}
    expect: {findings: [{code: argument-mismatch, line: 3}, {code: argument-mismatch, line: 4}, {code: argument-mismatch, line: 5}]}
