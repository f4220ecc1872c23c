description: A lambda as the `key` of `sorted`, `min` and `max`.
cases:
  - name: a lambda orders by a field, and equal items keep their order in both directions
    files:
      App.flow.yaml: |
        const: {rows: [{id: a, n: 2}, {id: b, n: 1}, {id: c, n: 2}]}
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ [row.id for row in sorted(const.rows, key=lambda row: row.n)] }"
              - "{ [row.id for row in sorted(const.rows, key=lambda row: row.n, reverse=True)] }"
              - "{ [row.id for row in sorted(const.rows, key=(lambda row: (-row.n, -len(row.id))))] }"
              - "{ max(const.rows, key=lambda row: row.n).id }"
              - "{ min(3, -5, 4, key=lambda n: -abs(n)) }"
              - "{ sorted({'x': 2, 'y': 1}.items(), key=lambda pair: pair[1])[0] }"
              - "cheapest: {{ f'{min(const.rows, key=lambda row: row.n).id}' }}"
    expect: {findings: [], result: [[b, a, c], [a, c, b], [a, c, b], a, -5, [y, 1], "cheapest: b"]}

  - name: a lambda reads the variables around it, and its parameter hides one only inside it
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: seed}
          seed: {type: var, set: {near: 5, n: 7}, next: done}
          done:
            type: end
            return:
              - "{ min([1, 4, 9], key=lambda n: abs(n - near)) }"
              - "{ [min([1, 4, 9], key=lambda n: abs(n - goal)) for goal in [0, 8]] }"
              - "{ max([], key=lambda n: n, default=n) }"
              - "{ sorted([[1, 9], [5]], key=lambda xs: max(xs, key=lambda x: x - len(xs))) }"
              - "{ sorted([[3, 9], [5]], key=lambda xs: sum(x for x in xs if x < n)) }"
    expect: {findings: [], result: [4, [1, 9], 7, [[5], [1, 9]], [[3, 9], [5]]]}

  - name: the body is checked, with the type of the items
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ sorted([{'price': 1}], key=lambda row: row.prize) }"
              - "{ sorted([1], key=lambda n: n * rate) }"
              - "{ sorted([1], key=lambda n: n.lower()) }"
    expect: {findings: [never-set, unset-variable, type-mismatch]}

  - name: a lambda anywhere else is an error
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ lambda x: x }"
              - "{ (lambda x: x)(1) }"
              - "{ dict(key=lambda x: x) }"
              - "{ re.sub('a', lambda match: match[0], 'a') }"
              - "{ sorted([], key=lambda a, b: a) }"
              - "{ sorted([], key=lambda: 1) }"
              - "{ sorted([], key=lambda session: 1) }"
    expect:
      findings:
        - &misplaced {code: syntax, message: "a lambda can only be the `key=` of `sorted`, `min` or `max`"}
        - *misplaced
        - *misplaced
        - *misplaced
        - &parameters {code: syntax, message: {$contains: exactly one parameter}}
        - *parameters
        - reserved-name
