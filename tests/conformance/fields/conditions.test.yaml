description: Conditions follow JavaScript, with data that stays data.
cases:
  - name: a number above a literal
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} > 25
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 30}
    expect: {result: true}

  - name: a number equal to the literal is not above it
    files: *flow1
    input: {a: 25}
    expect: {result: false}

  - name: numeric text is converted beside a number
    files: *flow1
    input: {a: "30"}
    expect: {result: true}

  - name: other text is NaN beside a number
    files: *flow1
    input: {a: many}
    expect: {result: false}

  - name: true is strictly true
    files: &flow2
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} === true
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: true}
    expect: {result: true}

  - name: the text true is not strictly true
    files: *flow2
    input: {a: "true"}
    expect: {result: false}

  - name: one is not strictly true
    files: *flow2
    input: {a: 1}
    expect: {result: false}

  - name: two texts compare by their characters
    files: &flow3
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} < ${dictionary.b}
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: "100", b: "25"}
    expect: {result: true}

  - name: texts compare by UTF-16 code units
    files: *flow3
    input: {a: "😀", b: "～"}
    expect: {result: true}

  - name: integers above 2^53 are ordered exactly
    files: *flow3
    input: {a: 9007199254740992, b: 9007199254740993}
    expect: {result: true}

  - name: an array cannot be ordered
    files: *flow3
    input: {a: [1], b: 2}
    expect: {error: {type: TypeError, node: test}}

  - name: loose equality converts text
    files: &flow4
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} == ${dictionary.b}
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: "1", b: 1}
    expect: {result: true}

  - name: loose equality converts booleans
    files: *flow4
    input: {a: false, b: ""}
    expect: {result: true}

  - name: null is not loosely zero
    files: *flow4
    input: {a: null, b: 0}
    expect: {result: false}

  - name: an array is not loosely null
    files: *flow4
    input: {a: [], b: null}
    expect: {result: false}

  - name: an array cannot be compared with text
    files: *flow4
    input: {a: [], b: ""}
    expect: {error: {type: TypeError, node: test}}

  - name: an integer strictly equals its float
    files: &flow5
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} === ${dictionary.b}
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 2, b: 2.0}
    expect: {result: true}

  - name: neighbours above 2^53 differ
    files: *flow5
    input: {a: 9007199254740992, b: 9007199254740993}
    expect: {result: false}

  - name: two objects cannot be compared
    files: *flow5
    input: {a: {}, b: {}}
    expect: {error: {type: TypeError, node: test}}

  - name: an empty placeholder is null
    files: &flow6
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} === null
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    expect: {result: true}

  - name: an object is not null
    files: *flow6
    input: {a: {}}
    expect: {result: false}

  - name: empty text is not null
    files: *flow6
    input: {a: ""}
    expect: {result: false}

  - name: an empty array is true
    files: &flow7
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: ${dictionary.a}
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: []}
    expect: {result: true}

  - name: an empty object is true
    files: *flow7
    input: {a: {}}
    expect: {result: true}

  - name: the text 0 is true
    files: *flow7
    input: {a: "0"}
    expect: {result: true}

  - name: the text false is true
    files: *flow7
    input: {a: "false"}
    expect: {result: true}

  - name: zero is false
    files: *flow7
    input: {a: 0}
    expect: {result: false}

  - name: empty text is false
    files: *flow7
    input: {a: ""}
    expect: {result: false}

  - name: a missing value is false
    files: *flow7
    expect: {result: false}

  - name: a lone expression finds an empty list false
    files: &flow8
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: "{{ dictionary.a }}"
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: []}
    expect: {result: false}

  - name: a lone expression finds a filled list true
    files: *flow8
    input: {a: [0]}
    expect: {result: true}

  - name: an expression that is an operand finds an empty list true
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: "{{ dictionary.a }} && true"
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: []}
    expect: {result: true}

  - name: quoted text is a template
    files: &flow9
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: '"${dictionary.a}" === "Ann"'
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: Ann}
    expect: {result: true}

  - name: quotes in data do not end the text
    files: *flow9
    input: {a: 'x" || "1'}
    expect: {result: false}

  - name: a quoted placeholder always gives text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: "'$<dictionary.a>' === '7'"
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 7}
    expect: {result: true}

  - name: operators in data are not run
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} === 2
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 1 || true}
    expect: {result: false}

  - name: the angle spelling works beside comparisons
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: $<dictionary.a>>1&&$<dictionary.a><3
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 2}
    expect: {result: true}

  - name: products bind before sums and sums before comparisons
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: 1 + ${dictionary.a} * 3 === 7 && (1 + ${dictionary.a}) * 3 === 9
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 2}
    expect: {result: true}

  - name: and binds before or
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: true || ${dictionary.a} && false
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: true}
    expect: {result: true}

  - name: plus joins text and minus converts it
    files: &flow10
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} + 1 === "51" && ${dictionary.a} - 1 === 4 && +${dictionary.a} === 5
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: "5"}
    expect: {result: true}

  - name: an array cannot be added to
    files: *flow10
    input: {a: [5]}
    expect: {error: {type: TypeError, node: test}}

  - name: a remainder has the sign of the dividend
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: -${dictionary.a} % 3 === -1
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 7}
    expect: {result: true}

  - name: division by zero is infinite
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: 1 / ${dictionary.a} > 1e308
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 0}
    expect: {result: true}

  - name: NaN is false and unequal to itself
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: "!(0 / ${dictionary.a}) && 0 / ${dictionary.a} !== 0 / ${dictionary.a}"
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: 0}
    expect: {result: true}

  - name: coalescing replaces null
    files: &flow11
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: (${dictionary.a} ?? 5) === 5
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    expect: {result: true}

  - name: coalescing keeps zero
    files: *flow11
    input: {a: 0}
    expect: {result: false}

  - name: or gives an operand
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}], next: test}
          test:
            type: condition
            expression: (${dictionary.a} || "spare") === "spare"
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: ""}
    expect: {result: true}

  - name: the skipped side of and cannot fail
    files: &flow12
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}], next: test}
          test:
            type: condition
            expression: ${dictionary.a} && ${dictionary.b} > 1
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: false, b: []}
    expect: {result: false}

  - name: the side that is reached can
    files: *flow12
    input: {a: true, b: []}
    expect: {error: {type: TypeError, node: test}}

  - name: a choice evaluates one arm
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}], next: test}
          test:
            type: condition
            expression: "${dictionary.a} ? 1 : ${dictionary.b} > 1"
            onTrue: holds
            onFalse: fails
          holds: {type: end, return: true}
          fails: {type: end, return: false}
    input: {a: true, b: []}
    expect: {result: true}

  - name: a number typed as text compares as text with other text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: set}
          set: {type: assignment, pairs: {typed: "100", carried: $<dictionary.n>}, next: typed}
          typed: {type: condition, expression: $<dictionary.typed> < "25", onTrue: carried}
          carried: {type: condition, expression: $<dictionary.carried> > "25", onTrue: done}
          done: {type: end, return: both}
    input: {n: 100}
    expect: {result: both}
