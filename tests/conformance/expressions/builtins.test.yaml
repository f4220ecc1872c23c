description: Functions, methods, slices and f-strings.
cases:
  - name: conversions
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ int(' -1_000 ') }}"
              - "{{ int('0xff', 0) }}"
              - "{{ int(-2.9) }}"
              - "{{ float('1e3') }}"
              - "{{ bool([]) }}"
              - "{{ list('aé') }}"
              - "{{ dict([('a', 1)], b=2) }}"
              - "{{ str([1.0, None, True, {'k': 1e16}]) }}"
    expect:
      result:
        - -1000
        - 255
        - -2
        - 1000
        - false
        - ["a", "é"]
        - {"a": 1, "b": 2}
        - "[1.0, None, True, {'k': 1e+16}]"

  - name: round takes ties to even, on the exact value
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ round(2.5) }}"
              - "{{ round(0.125, 2) }}"
              - "{{ round(2.675, 2) }}"
              - "{{ round(1250, -2) }}"
              - "{{ str(round(50.5, -2)) }}"
    expect:
      result:
        - 2
        - 0.12
        - 2.67
        - 1200
        - "100.0"

  - name: totals and extremes
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ sum([1, 2], 10) }}"
              - "{{ sum([[1], [2]], []) }}"
              - "{{ min(3, 1, 2) }}"
              - "{{ max([], default='none') }}"
              - "{{ max([], default=None) }}"
              - "{{ abs(-2) }}"
    expect:
      result:
        - 13
        - [1, 2]
        - 1
        - "none"
        - null
        - 2

  - name: sorting is stable, also in reverse
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: votes}], next: done}
          done:
            type: end
            return:
              - "{{ sorted(['bb', 'a', 'cc'], key=len, reverse=True) }}"
              - "{{ sorted(['b', 'A', 'C'], key=str.lower) }}"
              - "{{ max(dictionary.votes, key=dictionary.votes.get) }}"
              - "{{ sorted(['2026-03-09T10:00', '2026-03-09 14:05', '2025-01-01'], key=date.parse) }}"
    input: {votes: {milk: 1, tea: 3, gin: 3}}
    expect:
      result:
        - ["bb", "cc", "a"]
        - ["A", "b", "C"]
        - "tea"
        - ["2025-01-01", "2026-03-09T10:00", "2026-03-09 14:05"]

  - name: ordering by a field
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: done}
          done:
            type: end
            return:
              - "{{ [dictionary.rows[i].id for _, i in sorted((row.price, i) for i, row in enumerate(dictionary.rows))] }}"
    input: {rows: [{id: a, price: 5}, {id: b, price: 2}, {id: c, price: 5}]}
    expect:
      result:
        - ["b", "a", "c"]

  - name: sequences
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ range(5, 0, -2) }}"
              - "{{ enumerate('ab', start=1) }}"
              - "{{ zip([1, 2, 3], 'ab') }}"
              - "{{ reversed([1, 2]) }}"
              - "{{ [1, 2, 1].index(1, 1) }}"
              - "{{ [1, 1.0, 2].count(1) }}"
    expect:
      result:
        - [5, 3, 1]
        - [[1, "a"], [2, "b"]]
        - [[1, "a"], [2, "b"]]
        - [2, 1]
        - 2
        - 2

  - name: text is counted and sliced in code points
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ len('é😀') }}"
              - "{{ 'héllo'[1:3] }}"
              - "{{ 'héllo'[::-2] }}"
              - "{{ 'héllo'.find('l') }}"
              - "{{ [1, 2, 3][-2:99] }}"
    expect:
      result:
        - 2
        - "él"
        - "olh"
        - 2
        - [2, 3]

  - name: methods of text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ ' a  b c '.split(None, 1) }}"
              - "{{ 'a,,b'.split(',') }}"
              - "{{ 'a\\r\\nb\\n'.splitlines() }}"
              - "{{ 'aaa'.replace('a', 'b', 2) }}"
              - "{{ 'xax'.strip('x') }}"
              - "{{ 'ann o-neil'.title() }}"
              - "{{ 'Straße'.upper() }}"
              - "{{ 'a.png'.endswith(('.jpg', '.png')) }}"
              - "{{ '-'.join(['a', 'b']) }}"
              - "{{ '-1'.isdigit() }}"
    expect:
      result:
        - ["a", "b c "]
        - ["a", "", "b"]
        - ["a", "b"]
        - "bba"
        - "a"
        - "Ann O-Neil"
        - "STRASSE"
        - true
        - "a-b"
        - false

  - name: methods of objects
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: o}], next: done}
          done:
            type: end
            return:
              - "{{ dictionary.o.get('a', 1) }}"
              - "{{ dictionary.o.get('b', 1) }}"
              - "{{ dictionary.o.items() }}"
    input: {o: {a: null}}
    expect:
      result:
        - null
        - 1
        - [["a", null]]

  - name: JSON
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ json.dumps({'b': 'é', 'a': [1.0]}) }}"
              - "{{ json.dumps({'b': 'é', 'a': 1}, sort_keys=True, ensure_ascii=False, separators=(',', ':')) }}"
              - "{{ json.dumps([1, []], indent=2) }}"
              - "{{ json.loads('[1, null]') }}"
    expect:
      result:
        - "{\"b\": \"\\u00e9\", \"a\": [1.0]}"
        - "{\"a\":1,\"b\":\"é\"}"
        - "[\n  1,\n  []\n]"
        - [1, null]

  - name: f-strings
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ f'{1234.5:,.2f}' }}"
              - "{{ f'{0.256:.1%}' }}"
              - "{{ f'{255:#06x}' }}"
              - "{{ f'{1234:08,}' }}"
              - "{{ f'{None!s:*^{4 + 4}}' }}"
              - "{{ f'{True} {2.0}' }}"
    expect:
      result:
        - "1,234.50"
        - "25.6%"
        - "0x00ff"
        - "0,001,234"
        - "**None**"
        - "True 2.0"

  - name: any and all stop early over a generator
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ any(1 / n for n in [1, 0]) }}"
              - "{{ all(1 / n > 1 for row in [[1], [0]] for n in row) }}"
    expect:
      result:
        - true
        - false

  - name: any does not stop a list comprehension
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ any([1 / n for n in [1, 0]]) }}"
    expect:
      error: {type: ZeroDivisionError}

  - name: mixed types cannot be sorted
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: done}
          done:
            type: end
            return: "{{ sorted(dictionary.x) }}"
    input: {x: [1, a, 2]}
    expect:
      error: {type: TypeError}

  - name: a method of another type
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: done}
          done:
            type: end
            return: "{{ dictionary.x.lower() }}"
    input: {x: 1}
    expect:
      error: {type: AttributeError}

  - name: length is not an attribute
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: done}
          done:
            type: end
            return: "{{ dictionary.x.length }}"
    input: {x: [1]}
    expect:
      error: {type: AttributeError, message: {$contains: "len("}}

  - name: the least of nothing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: done}
          done:
            type: end
            return: "{{ min(dictionary.x) }}"
    input: {x: []}
    expect:
      error: {type: ValueError}
