description: The Array form of a placeholder.
cases:
  - name: bare words are text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "${Array([north,  south east , west])}"}
    expect: {result: [north, south east, west], findings: []}

  - name: JSON scalars keep their type
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: '${Array([2, -1.5, true, null, "2", "a, b", "say \"hi\"", " padded "])}'}
    expect: {result: [2, -1.5, true, null, "2", "a, b", 'say "hi"', " padded "]}

  - name: near misses of JSON are text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "${Array([007, True, 1.2.3, +1])}"}
    expect: {result: ["007", "True", "1.2.3", "+1"]}

  - name: placeholders keep their type and stay one item
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}, {name: list}, {name: text}, {name: absent}], next: done}
          done: {type: end, return: "${Array([${dictionary.n}, $<dictionary.list>, ${dictionary.text}, ${dictionary.absent}])}"}
    input: {n: 3, list: [1, 2], text: "x, y"}
    expect: {result: [3, [1, 2], "x, y", null], findings: []}

  - name: no items give an empty array
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: ["${Array([])}", "${ Array([ ]) }"]}
    expect: {result: [[], []]}

  - name: the angle spelling builds the same array
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: "$<Array([red, 2, $<dictionary.n>])>"}
    input: {n: 3}
    expect: {result: [red, 2, 3]}

  - name: inside text it prints as JSON
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "pick ${Array([red, 2])}"}
    expect: {result: 'pick ["red",2]'}

  - name: a loop can walk it
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {sizes: "${Array([S, M])}"}, next: each}
          each: {type: loop, readFrom: dictionary.sizes, setTo: dictionary.size, body: show}
          show: {type: say, text: $<dictionary.size>, next: each.continue}
    expect: {output: [S, M]}
