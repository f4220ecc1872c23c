description: Builtins refuse huge work before they begin it.
cases:
  - name: a huge range
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ range(10 ** 18) }}"
    expect:
      error: {type: LimitError}

  - name: a huge width
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ f'{1:{10 ** 12}}' }}"
    expect:
      error: {type: LimitError}

  - name: a huge width of grouped zeros
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ f'{1:0{10 ** 12},}' }}"
    expect:
      error: {type: LimitError}

  - name: a huge precision
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ f'{1.5:.{10 ** 9}f}' }}"
    expect:
      error: {type: LimitError}

  - name: a huge indent
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ json.dumps([1], indent=10 ** 15) }}"
    expect:
      error: {type: LimitError}

  - name: a replacement that squares the length
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ ('a' * 100000).replace('a', 'a' * 100000) }}"
    expect:
      error: {type: LimitError}

  - name: a join of one shared text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ ''.join(['a' * 100000] * 100000) }}"
    expect:
      error: {type: LimitError}

  - name: a sum of one shared list
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ sum([[0] * 100000] * 100000, []) }}"
    expect:
      error: {type: LimitError}

  - name: str of a value that is huge through sharing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ str([e for a in [[0] * 1000] for b in [[a] * 1000] for c in [[b] * 1000] for e in [[c] * 1000]]) }}"
    expect:
      error: {type: LimitError}

  - name: JSON of a value that is huge through sharing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ json.dumps([e for a in [[0] * 1000] for b in [[a] * 1000] for c in [[b] * 1000] for e in [[c] * 1000]]) }}"
    expect:
      error: {type: LimitError}

  - name: JSON nested too deeply
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ json.loads('[' * 129 + ']' * 129) }}"
    expect:
      error: {type: LimitError}

  - name: a result nested too deeply
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ zip(json.loads('[' * 128 + ']' * 128)) }}"
    expect:
      error: {type: LimitError}

  - name: JSON at the nesting limit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ len(json.loads('[' * 128 + ']' * 128)) }}"
    expect:
      result:
        - 1

  - name: printing at the output limit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ len(str(['a' * 996])) }}"
    limits: {output: 1000}
    expect:
      result: 1000

  - name: printing past the output limit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ len(str(['a' * 997])) }}"
    limits: {output: 1000}
    expect:
      error: {type: LimitError}

  - name: sorting is charged for its comparisons
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ len(sorted(range(1000))) }}"
    limits: {steps: 5000}
    expect:
      error: {type: LimitError, message: {$contains: "step"}}
