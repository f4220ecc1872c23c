description: Integers beyond 64 bits keep their digits, and are never rounded silently.
cases:
  - name: they pass through constants, typed input, enums, the session, tools and JSONPath
    files:
      App.flow.yaml: |
        nodes:
          main:
            type: start
            label: Main
            input:
              - {name: id, dataType: number}
              - {name: kind, dataType: number, enumValues: [18446744073709551617, 18446744073709551618]}
            next: keep
          keep: {type: assignment, pairs: {hex: 0x10000000000000001}, next: share}
          share: {type: var, set: {session.id: "{{ dictionary.id }}"}, next: find}
          find:
            type: tool
            name: find
            args: {id: "${dictionary.id}", text: "order ${session.id}"}
            extract:
              - {name: found, dataType: array, jsonPath: "$[?@.id == 18446744073709551617].id"}
              - {name: later, dataType: array, jsonPath: "$[?@.id > 18446744073709551617].id"}
            next: done
          done: {type: end, return: "{{ [found, later, dictionary.hex, dictionary.kind, session.id] }} ${dictionary.id}"}
    input: {id: "123456789012345678901234567890", kind: 18446744073709551618}
    mocks:
      find: {result: [{id: 18446744073709551616}, {id: 18446744073709551617}, {id: 18446744073709551618}]}
    expect:
      result: "[[18446744073709551617],[18446744073709551618],18446744073709551617,18446744073709551618,123456789012345678901234567890] 123456789012345678901234567890"

  - name: they are read and printed exactly
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ str(dictionary.a) }}"
              - "{{ f'{dictionary.wide}' }}"
              - "{{ f'{dictionary.wide:,}' }}"
              - "{{ f'{dictionary.a:#X}' }}"
              - "{{ f'{dictionary.a:>+24d}' }}"
              - "{{ str([dictionary.a]) }}"
              - "{{ json.dumps([dictionary.wide]) }}"
              - "{{ json.loads('[18446744073709551617]') }}"
              - "{{ int(' -18_446_744_073_709_551_617 ') }}"
              - "{{ int('ffffffffffffffffff', 16) }}"
              - "{{ int('-9223372036854775808') }}"
              - "{{ int(dictionary.wide) }}"
              - "{{ -18446744073709551617 }}"
              - "{{ str(float(dictionary.a)) }}"
    input: &input {a: 18446744073709551617, b: 18446744073709551618, wide: -100000000000000000000000000000000000000000000000007}
    expect:
      result:
        - "18446744073709551617"
        - "-100000000000000000000000000000000000000000000000007"
        - "-100,000,000,000,000,000,000,000,000,000,000,000,000,000,000,000,007"
        - "0X10000000000000001"
        - "   +18446744073709551617"
        - "[18446744073709551617]"
        - "[-100000000000000000000000000000000000000000000000007]"
        - [18446744073709551617]
        - -18446744073709551617
        - 4722366482869645213695
        - -9223372036854775808
        - -100000000000000000000000000000000000000000000000007
        - -18446744073709551617
        - "1.8446744073709552e+19"

  - name: they are compared exactly
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.a == dictionary.b }}"
              - "{{ dictionary.a < dictionary.b }}"
              - "{{ dictionary.a == 18446744073709551617 }}"
              - "{{ dictionary.a == 18446744073709551616.0 }}"
              - "{{ dictionary.a > 18446744073709551616.0 }}"
              - "{{ 18446744073709551616 == 18446744073709551616.0 }}"
              - "{{ dictionary.a in [dictionary.b, 18446744073709551616] }}"
              - "{{ [dictionary.b, dictionary.a].index(dictionary.a) }}"
              - "{{ sorted([dictionary.b, 1.5, dictionary.a, True, dictionary.wide, 9223372036854775807]) }}"
              - "{{ min(dictionary.b, dictionary.a) }}"
              - "{{ max([dictionary.a, dictionary.b]) }}"
              - "{{ bool(dictionary.a) }}"
    input: *input
    expect:
      result:
        - false
        - true
        - true
        - false
        - true
        - true
        - false
        - 1
        - [-100000000000000000000000000000000000000000000000007, true, 1.5, 9223372036854775807, 18446744073709551617, 18446744073709551618]
        - 18446744073709551617
        - 18446744073709551618
        - true

  - name: arithmetic is exact when its result fits 64 bits
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.b - dictionary.a }}"
              - "{{ dictionary.a % 97 }}"
              - "{{ dictionary.wide % 97 }}"
              - "{{ dictionary.a % -10 }}"
              - "{{ -dictionary.a // 1000 }}"
              - "{{ sum([dictionary.b, -dictionary.a, 1]) }}"
              - "{{ abs(dictionary.wide) }}"
              - "{{ -dictionary.a }}"
              - "{{ round(dictionary.a) }}"
              - "{{ 'abc'[:dictionary.a] }}"
    input: *input
    expect:
      result:
        - 1
        - 62
        - 93
        - -3
        - -18446744073709552
        - 2
        - 100000000000000000000000000000000000000000000000007
        - -18446744073709551617
        - 18446744073709551617
        - "abc"

  - name: "a + 1 is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.a + 1 }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: "a * 1.0 is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.a * 1.0 }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: "a / 2 is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.a / 2 }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: "a ** 1 is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.a ** 1 }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: "sum([0.5, a]) is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ sum([0.5, dictionary.a]) }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: "round(a, -1) is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ round(dictionary.a, -1) }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: "wide - wide is an OverflowError"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.wide - dictionary.wide }}"
    input: *input
    expect:
      error: {type: OverflowError}

  - name: conditions compare them exactly
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: test}
          test:
            type: condition
            expression: >-
              ${dictionary.a} !== ${dictionary.b} && ${dictionary.a} < ${dictionary.b}
              && ${dictionary.a} === 18446744073709551617 && ${dictionary.a} > 18446744073709551616.0
              && ${dictionary.a} == "18446744073709551617" && ${dictionary.a} != "18446744073709551618"
              && -${dictionary.a} === -18446744073709551617 && -9223372036854775809 < -9223372036854775808
              && ${dictionary.a} + "" === "18446744073709551617"
              && ${dictionary.b} - ${dictionary.a} === 1 && ${dictionary.wide} % 10 === -7
            onTrue: done
          done: {type: end, return: held}
    input: *input
    expect: {result: held}

  - name: a condition does not round one
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: a}, {name: b}, {name: wide}], next: test}
          test:
            type: condition
            expression: >-
              ${dictionary.a} + 1 === ${dictionary.a}
            onTrue: done
          done: {type: end, return: held}
    input: *input
    expect: {error: {type: OverflowError}}
