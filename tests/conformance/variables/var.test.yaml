description: The var node, and values as copies.
cases:
  - name: elements of lists and objects are set by key, index and computed subscript
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set:
            type: var
            set:
              totals: {q1: 1}
              totals['q3']: 3
              totals.q4: "{ totals['q3'] + 1 }"
              conv.rows: [{done: false}, {done: false}, 0]
              i: 1
              conv.rows[i].done: true
              conv.rows[-1]: last
              dictionary.user: {tags: [a]}
              dictionary.user.tags[0]: b
            next: done
          done: {type: end, return: "{ [totals, conv.rows] }"}
    keyOrder: true
    expect:
      findings: []
      result: [{q1: 1, q3: 3, q4: 4}, [{done: false}, {done: true}, last]]
      dictionary: {user: {tags: [b]}}

  - name: a session target with dots is one key
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {session.a.b: 1, session.text: a, session.text2: "{ session['a.b'] + 1 }"}}
    expect: {session: {a.b: 1, text: a, text2: 2}}

  - name: the session refuses an array, and earlier targets stay set
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: value}], next: set}
          set: {type: var, set: {session.a: 1, session.b: $<dictionary.value>, session.c: 3}}
    input: {value: [1]}
    expect: {error: {type: TypeError, node: set}, session: {a: 1}}

  - name: an index past the end is an IndexError, and changes nothing
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: box}, {name: key}], next: set}
          set: {type: var, set: {"dictionary.box.inner[dictionary.key]": new}}
    input: {box: {inner: [old]}, key: 1}
    expect: {error: {type: IndexError}, dictionary: {box: {inner: [old]}, key: 1}}

  - name: a missing object on the way to an element is a KeyError
    files: *flow1
    input: {box: {}, key: a}
    expect: {error: {type: KeyError}, dictionary: {box: {}, key: a}}

  - name: text has no elements to set
    files: *flow1
    input: {box: {inner: old}, key: 0}
    expect: {error: {type: TypeError}}

  - name: a list takes no text as its index
    files: *flow1
    input: {box: {inner: [old]}, key: "0"}
    expect: {error: {type: TypeError}}

  - name: an object takes only text as a key
    files: *flow1
    input: {box: {inner: {}}, key: 0}
    expect: {error: {type: TypeError}, dictionary: {box: {inner: {}}, key: 0}}

  - name: an element of an unset variable is a NameError
    files:
      App.flow.yaml: |
        allow: [never-set, maybe-unset]
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {conv.rows.first: 1}}
    expect: {error: {type: NameError}}

  - name: setting an element is not seen through another name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {a: {list: [1]}, b: "{ a }", conv.c: "{ a.list }", "a.list[0]": 2, a.self: "{ a }"}, next: done}
          done: {type: end, return: "{ [a, b, conv.c] }"}
    expect: {result: [{list: [2], self: {list: [2]}}, {list: [1]}, [1]]}

  - name: appending to a list leaves its earlier copies alone
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {xs: [], history: []}, next: each}
          each: {type: for, each: x, in: [1, 2, 3], body: add, next: done}
          add: {type: var, set: {history: "{ history + [xs] }", xs: "{ xs + [x] }"}, next: each.continue}
          done: {type: end, return: "{ [xs, history] }"}
    expect: {findings: [], result: [[1, 2, 3], [[], [1], [1, 2]]]}

  - name: appending to long text leaves its earlier copies alone
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {s: "{ 'a' * 200 }"}, next: grow}
          grow: {type: var, set: {s: "{ s + 'b' }"}, next: again}
          again: {type: var, set: {first: "{ s }", s: "{{ s }}c", second: "{ s }"}, next: last}
          last: {type: var, set: {s: "{ s + 'd' + s[-2] }"}, next: done}
          done: {type: end, return: "{ [first[199:], second[199:], s[199:]] }"}
    expect: {result: [ab, abc, abcdb]}

  - name: a value may be appended to itself
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {xs: [1], s: ab, box: {xs: [1]}}, next: grow}
          grow: {type: var, set: {xs: "{ xs + xs + [xs] }", s: "{{ s }}-{{ s }}", box.xs: "{ box.xs + [box] }"}, next: done}
          done: {type: end, return: "{ [xs, s, box] }"}
    expect: {result: [[1, 1, [1]], ab-ab, {xs: [1, {xs: [1]}]}]}

  - name: appending changes neither a constant, a default nor a literal of the flow
    files:
      App.flow.yaml: |
        const: {base: [0]}
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: runFlow, flowName: App-Grow, next: second}
          second: {type: runFlow, flowName: App-Grow, next: done}
          done: {type: end, return: "{ result }"}
          grow: {type: start, label: Grow, params: [{name: given, defaultValue: [0]}], next: begin}
          begin: {type: var, set: {a: "{ const.base }", b: [0]}, next: add}
          add: {type: var, set: {a: "{ a + [1] }", b: "{ b + [1] }", given: "{ given + [1] }"}, next: back}
          back: {type: end, return: "{ [a, b, given, const.base] }"}
    expect: {result: [[0, 1], [0, 1], [0, 1], [0]]}

  - name: an append that fails half way leaves the variable as it was
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: odd}], next: begin}
          begin: {type: var, set: {xs: [1], s: a}, next: list}
          list: {type: var, set: {xs: "{ xs + [2] + dictionary.odd }"}, onError: text}
          text: {type: var, set: {s: "{{ s }}b{{ 1 / dictionary.odd }}"}, onError: done}
          done: {type: end, return: "{ [xs, s] }"}
    input: {odd: 0}
    expect: {result: [[1], a]}

  - name: sums of floats are added from the left
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {n: 0.1}, next: add}
          add: {type: var, set: {n: "{ n + 0.2 + 0.3 }"}, next: done}
          done: {type: end, return: "{ n }"}
    expect: {result: 0.6000000000000001}

  - name: filling a list and a text takes steps in proportion to their length
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {xs: [], s: "", conv.box: {xs: []}}, next: each}
          each: {type: for, each: i, in: "{ range(20000) }", body: add, next: done}
          add: {type: var, set: {xs: "{ xs + [i] }", s: "{ s + 'ten bytes.' }", conv.box.xs: "{ conv.box.xs + [i] }"}, next: each.continue}
          done: {type: end, return: "{ [len(xs), len(s), len(conv.box.xs)] }"}
    limits: {steps: 1000000}
    expect: {result: [20000, 200000, 20000]}
