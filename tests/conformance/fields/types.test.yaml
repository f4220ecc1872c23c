description: The type that a template gives, and how values print in text.
cases:
  - name: one placeholder keeps the type
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}, {name: f}, {name: b}, {name: t}, {name: a}, {name: o}], next: done}
          done:
            type: end
            return: [$<dictionary.n>, $<dictionary.f>, $<dictionary.b>, $<dictionary.t>, $<dictionary.a>, $<dictionary.o>]
    input: {n: 300, f: 0.5, b: false, t: "7", a: [1], o: {k: null}}
    expect: {result: [300, 0.5, false, "7", [1], {k: null}], findings: []}

  - name: anything beside a placeholder makes text
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: [Sum is $<dictionary.n>, " $<dictionary.n>", "$<dictionary.n>\n", $<dictionary.n>$<dictionary.n>]}
    input: {n: 300}
    expect: {result: [Sum is 300, " 300", "300\n", "300300"]}

  - name: two empty placeholders make empty text
    files: *flow1
    expect: {result: ["Sum is ", " ", "\n", ""]}

  - name: text is never converted
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {one: "1", flag: "true", nothing: "null", list: "[1]", blank: ""}}
    expect: {dictionary: {one: "1", flag: "true", nothing: "null", list: "[1]", blank: ""}}

  - name: numbers, booleans and null in the file keep their type
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: assignment, pairs: {one: 1, half: -0.5, flag: false, nothing: null, country: NO, switch: "off"}}
    expect: {dictionary: {one: 1, half: -0.5, flag: false, nothing: null, country: "NO", switch: "off"}, findings: []}

  - name: strings in lists and maps are templates, and keys are literal
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: set}
          set:
            type: assignment
            pairs:
              card:
                lines: [$<dictionary.n>, n=$<dictionary.n>, 2]
                $<dictionary.n>: {inner: "{{ dictionary.n * 2 }}"}
    input: {n: 4}
    expect: {dictionary: {n: 4, card: {lines: [4, n=4, 2], $<dictionary.n>: {inner: 8}}}}

  - name: a dynamic field in single braces is an expression
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: done}
          done: {type: end, return: ["{ dictionary.n + 1 }", "{{ dictionary.n + 1 }}", "is { dictionary.n + 1 }"]}
    input: {n: 4}
    expect: {result: [5, 5, "is { dictionary.n + 1 }"]}

  - name: a template in single braces is text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: set}
          set: {type: assignment, pairs: {json: '{"a": {"b": ${dictionary.n}}}'}}
    input: {n: 4}
    expect: {dictionary: {n: 4, json: '{"a": {"b": 4}}'}, findings: []}

  - name: booleans print as words and null as nothing
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: v}], next: done}
          done: {type: end, return: $<dictionary.v.a>|$<dictionary.v.b>|$<dictionary.v.c>}
    input: {v: {a: true, b: false, c: null}}
    expect: {result: true|false|}

  - name: whole floats print without a point
    files: *flow2
    input: {v: {a: 30.0, b: -0.0, c: 1.0e+20}}
    expect: {result: 30|0|100000000000000000000}

  - name: fractions print their shortest form
    files: *flow2
    input: {v: {a: 0.1, b: 0.30000000000000004, c: -2.5}}
    expect: {result: 0.1|0.30000000000000004|-2.5}

  - name: exponents begin where JavaScript's do
    files: *flow2
    input: {v: {a: 1.0e+21, b: 0.000001, c: 1.0e-7}}
    expect: {result: 1e+21|0.000001|1e-7}

  - name: 64-bit integers print every digit
    files: *flow2
    input: {v: {a: 9007199254740993, b: 9223372036854775807, c: -9223372036854775808}}
    expect: {result: 9007199254740993|9223372036854775807|-9223372036854775808}

  - name: a larger integer prints every digit too
    files: *flow2
    input: {v: {a: 18446744073709551617, b: 9223372036854775808}}
    expect: {result: 18446744073709551617|9223372036854775808|}

  - name: arrays and objects print as compact JSON in their own order
    files: *flow2
    input: {v: {a: [1, "two", null, 3.0], b: {z: {}, a: []}, c: ["é\n\"😀"]}}
    expect: {result: '[1,"two",null,3]|{"z":{},"a":[]}|["é\n\"😀"]'}

  - name: an integer above 2^53 stays exact through a template and a tool
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: id}], next: call}
          call: {type: tool, name: echo, args: {id: $<dictionary.id>, text: id=$<dictionary.id>}, next: done}
          done: {type: end, return: "got {{ result }}"}
    input: {id: 9007199254740993}
    mocks: {call: {result: 9007199254740995}}
    expect:
      result: got 9007199254740995
      requests: [{payload: {args: {id: 9007199254740993, text: id=9007199254740993}}}]
