description: Calls that the compiler refuses.
cases:
  - name: a misspelt function
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ sortd([2, 1]) }}"
    expect:
      findings: [{code: unset-variable, help: {$contains: "`sorted`"}}]
      rendered: |
        error[unset-variable]: there is no function `sortd`
           ╭─ App.flow.yaml:5:17
           │
         5 │     return: "{{ sortd([2, 1]) }}"
           │                 ──┬──
           │                   ╰──── has no value here
           = help: did you mean `sorted`?
           = fix: return: "{{ sorted([2, 1]) }}"

  - name: a method that would change its subject
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ [1].append(2) }}"
    expect:
      findings: [{code: syntax, help: {$contains: "items + [item]"}}]
      rendered: |
        error[syntax]: there is no method `append`
           ╭─ App.flow.yaml:5:21
           │
         5 │     return: "{{ [1].append(2) }}"
           │                     ───┬──
           │                        ╰──── here
           = help: nothing changes in place; in a `var` node, write `items: "{ items + [item] }"`

  - name: a misspelt keyword
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ sorted([2, 1], revers=True) }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: "`reverse`"}}]

  - name: too many arguments
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ len('a', 'b') }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: "len(value, /)"}}]
      rendered: |
        error[argument-mismatch]: `len` takes only one argument
           ╭─ App.flow.yaml:5:26
           │
         5 │     return: "{{ len('a', 'b') }}"
           │                          ─┬─
           │                           ╰─── does not match the parameters
           = help: its signature is `len(value, /)`

  - name: a missing argument
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ 'a'.replace('a') }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: "replace(old, new"}}]

  - name: an argument given twice
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ 'a'.split(',', sep=',') }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: "split(sep"}}]

  - name: a name for a positional argument
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ {'a': 1}.get('a', default=1) }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: "leave out `default=`"}}]

  - name: a default beside several values
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ min(1, 2, default=0) }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: "leave it out"}}]

  - name: a key that is no function
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ sorted([], key='price') }}"
    expect:
      findings: [{code: argument-mismatch, help: {$contains: lambda}}]

  - name: JavaScript's name for a function
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ json.parse('1') }}"
    expect:
      findings: [{code: unset-variable, help: {$contains: "json.loads"}}]

  - name: JavaScript's name for a method
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ ' a'.trim() }}"
    expect:
      findings: [{code: syntax, help: {$contains: "`strip`"}}]

  - name: a method written as a function
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return: "{{ lower('A') }}"
    expect:
      findings: [{code: unset-variable, help: {$contains: "x.lower("}}]

  - name: correct calls are quiet
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{{ sorted([2, 1], reverse=True) }}"
              - "{{ min(1, 2, key=abs) }}"
              - "{{ 'a'.split(sep=',') }}"
    expect:
      findings: []
