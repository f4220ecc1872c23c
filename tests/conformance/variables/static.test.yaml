description: Static variables.
cases:
  - name: statics are set after the node and its extract, and read each other in any order
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find:
            type: tool
            name: find
            extract: [{name: first}]
            static:
              - {name: greeting, value: "Dear {{full_name}}"}
              - {name: full_name, value: "{{first}} {{ result.last }}"}
              - {id: s1, name: tries, dataType: number, value: "3", description: How often}
              - {name: both, dataType: array, value: ["{{ tries }}", "{ tries }"]}
            next: done
          done: {type: end, return: "{ [greeting, both] }"}
    mocks: {find: {result: {first: Ann, last: Lee}}}
    expect: {findings: [], result: [Dear Ann Lee, [3, "{ tries }"]]}

  - name: a static that does not fit fails its node, and null takes the default
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], static: [{name: n, dataType: number, value: $<dictionary.n>, defaultValue: 4}], next: done}
          done: {type: end, return: "{ n }"}
    turns:
      - {input: {}, expect: {result: 4}}
      - {input: {n: x}, expect: {error: {type: ValidationError, node: main}}}

  - name: statics are set on every output of a condition, a switch and a loop
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: go}], next: test}
          test: {type: condition, expression: $<dictionary.go>, static: [{name: a, value: 1}], onTrue: pick, onFalse: pick}
          pick: {type: switch, cases: [{when: $<dictionary.go>, next: each}], static: [{name: b, value: 2}], next: each}
          each: {type: for, each: x, in: "{ [0] if dictionary.go else [] }", static: [{name: c, value: 3}], body: tell, next: done}
          tell: {type: say, text: "{{ c }}", next: each.continue}
          done: {type: end, return: "{ [a, b, c] }"}
    turns:
      - {input: {go: true}, expect: {result: [1, 2, 3], output: ["3"]}}
      - {input: {go: false}, expect: {result: [1, 2, 3], output: []}}

  - name: a node that fails sets no static
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, static: [{name: found, value: true}], onError: done}
          done: {type: end, return: "{ sys.exists('local', 'found') }"}
    mocks: {find: {error: down}}
    expect: {result: false}

  - name: several nodes may set one name, and the node itself still reads the earlier value
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, static: [{name: stage, value: first}], next: tell}
          tell: {type: say, text: "{{ stage }}", static: [{name: stage, value: second}], next: done}
          done: {type: end, return: "{ stage }"}
    expect: {findings: [], output: [first], result: second}

  - name: a static is computed again at each visit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: x, in: [1, 2], body: note}
          note: {type: say, text: "-", static: [{name: twice, value: "{{ x * 2 }}"}], next: tell}
          tell: {type: say, text: "{{ twice }}", next: each.continue}
    expect: {output: ["-", "2", "-", "4"]}
