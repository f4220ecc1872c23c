description: Where expressions depart from CPython.
cases:
  - name: tuples, ranges and views are lists
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ (1, 2) == [1, 2] }}"
              - "{{ str(range(2)) }}"
              - "{{ {'a': 1}.keys()[0] }}"
              - "{{ len(n for n in [1, 2]) }}"
    expect:
      result:
        - true
        - "[0, 1]"
        - "a"
        - 2

  - name: arithmetic whose result is beyond 64 bits
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ int('9223372036854775808') + 1 }}"
    expect:
      error: {type: OverflowError}

  - name: a float that is not finite
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ float('nan') }}"
    expect:
      error: {type: OverflowError}

  - name: no complex numbers
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ (-8) ** 0.5 }}"
    expect:
      error: {type: ValueError}

  - name: keys are text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: done}
          done:
            type: end
            return: "{{ dict(dictionary.x) }}"
    input: {x: [[1, 2]]}
    expect:
      error: {type: TypeError}

  - name: no percent formatting
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: x}], next: done}
          done:
            type: end
            return: "{{ dictionary.x % 1 }}"
    input: {x: '%d'}
    expect:
      error: {type: TypeError}

  - name: JSON has no NaN
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ json.loads('NaN') }}"
    expect:
      error: {type: ValueError}
