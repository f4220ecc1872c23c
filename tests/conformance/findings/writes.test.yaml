description: Writes that nothing reads, and values that are left over from an earlier pass of a loop.
cases:
  - name: a misspelt update is lost
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: assignment, pairs: {penalty: 0}, next: test}
          test: {type: condition, expression: "{{ sys.query }}", onTrue: change, onFalse: tell}
          change: {type: assignment, pairs: {penatly: 5}, next: tell}
          tell: {type: say, text: "${dictionary.penalty}"}
    expect:
      findings: [never-read]
      rendered: |
        warning[never-read]: nothing reads `dictionary.penatly`, but `dictionary.penalty` is read later
           ╭─ t.flow.yaml:5:38
           │
         5 │   change: {type: assignment, pairs: {penatly: 5}, next: tell}
           │                                      ───┬───
           │                                         ╰───── nothing reads this
         6 │   tell: {type: say, text: "${dictionary.penalty}"}
           │                            ──────────┬──────────
           │                                      ╰──────────── read here
           = help: did you mean `penalty`?
           = fix: change: {type: assignment, pairs: {penalty: 5}, next: tell}

  - name: a short name with two letters swapped
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: assignment, pairs: {own: 0}, next: test}
          test: {type: condition, expression: "{{ sys.query }}", onTrue: change, onFalse: tell}
          change: {type: assignment, pairs: {onw: 5}, next: tell}
          tell: {type: say, text: "${dictionary.own}"}
    expect:
      findings: [never-read]

  - name: a counter that never grows
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {tries: 0}, next: count}
          count: {type: var, set: {trys: "{ tries + 1 }"}, next: test}
          test: {type: condition, expression: "{{ tries < 5 }}", onTrue: count}
    expect:
      findings: [{code: never-read, line: 4}]

  - name: with one write and one read, the common word is right
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {session.sumary: short}, next: tell}
          tell: {type: say, text: "${session.summary}"}
    expect:
      findings: [{code: never-set, line: 3}]

  - name: another variable with the singular is no reason to blame an input
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, isRequired: true}], next: each}
          each: {type: for, each: line, in: "{ dictionary.line }", body: tell}
          tell: {type: say, text: "{{ line }}", next: each.continue}
    expect:
      findings: [{code: never-set, line: 3}]

  - name: a plural is another word
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: assignment, pairs: {item: 0}, next: test}
          test: {type: condition, expression: "{{ sys.query }}", onTrue: change, onFalse: tell}
          change: {type: assignment, pairs: {items: 5}, next: tell}
          tell: {type: say, text: "${dictionary.item}"}
    expect:
      findings: []

  - name: a numbered name is another word
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: assignment, pairs: {line1: 0}, next: test}
          test: {type: condition, expression: "{{ sys.query }}", onTrue: change, onFalse: tell}
          change: {type: assignment, pairs: {line2: 5}, next: tell}
          tell: {type: say, text: "${dictionary.line1}"}
    expect:
      findings: []

  - name: a value that only some passes set
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true}], next: begin}
          begin: {type: assignment, pairs: {one: none}, next: each}
          each: {type: for, each: order, in: "{ dictionary.orders }", body: pass}
          pass: {type: assignment, pairs: {other: none}, next: large}
          large: {type: condition, expression: "{{ order.total > 100 }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: a mug}, next: tell}
          tell: {type: say, text: "{{ dictionary.get('gift', 'no gift') }}", next: each.continue}
    expect:
      findings: [stale-value]
      rendered: |
        warning[stale-value]: `dictionary.gift` may be left over from an earlier pass of the loop `each`
           ╭─ t.flow.yaml:8:31
           │
         7 │   offer: {type: assignment, pairs: {gift: a mug}, next: tell}
           │                                     ──┬─
           │                                       ╰─── only some passes set it here
         8 │   tell: {type: say, text: "{{ dictionary.get('gift', 'no gift') }}", next: each.continue}
           │                               ────────────────┬────────────────
           │                                               ╰────────────────── may be left over from an earlier pass
           = help: reset it at the start of each pass or, to carry it over on purpose, give it a value before the loop

  - name: one that is reset in each pass
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true}], next: begin}
          begin: {type: assignment, pairs: {other: none}, next: each}
          each: {type: for, each: order, in: "{ dictionary.orders }", body: pass}
          pass: {type: assignment, pairs: {gift: none}, next: large}
          large: {type: condition, expression: "{{ order.total > 100 }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: a mug}, next: tell}
          tell: {type: say, text: "{{ dictionary.get('gift', 'no gift') }}", next: each.continue}
    expect:
      findings: []

  - name: one that is given a value before the loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: orders, dataType: array, isRequired: true}], next: begin}
          begin: {type: assignment, pairs: {gift: none}, next: each}
          each: {type: for, each: order, in: "{ dictionary.orders }", body: pass}
          pass: {type: assignment, pairs: {other: none}, next: large}
          large: {type: condition, expression: "{{ order.total > 100 }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: a mug}, next: tell}
          tell: {type: say, text: "{{ dictionary.get('gift', 'no gift') }}", next: each.continue}
    expect:
      findings: []

  - name: the result of an earlier pass, after a failure
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: list}
          list: {type: tool, name: products, next: each}
          each: {type: for, each: product, in: "{ result }", body: price}
          price: {type: tool, name: price, next: tell, onError: sorry}
          sorry: {type: say, text: No price., next: tell}
          tell: {type: say, text: "{{ result }}", next: each.continue}
    expect:
      findings: [{code: stale-value, message: {$contains: "`result`"}}]

  - name: a handler that skips the read
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: list}
          list: {type: tool, name: products, next: each}
          each: {type: for, each: product, in: "{ result }", body: price}
          price: {type: tool, name: price, next: tell, onError: sorry}
          sorry: {type: say, text: No price., next: each.continue}
          tell: {type: say, text: "{{ result }}", next: each.continue}
    expect:
      findings: []
