description: Text that a later round fills, and questions that are asked again.
cases:
  - name: a loop does not excuse an arm that forgets a key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: each}
          each: {type: for, each: row, in: $<dictionary.rows>, body: check}
          check: {type: condition, expression: "{{ row.vip }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: wine}, next: tell}
          tell: {type: say, text: "You get ${dictionary.gift}", next: each.continue}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "check (onFalse) → tell"}}]
  - name: nor does a loop around the call
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: each}
          each: {type: for, each: row, in: $<dictionary.rows>, body: call}
          call: {type: runFlow, flowName: t-Greet, args: {vip: "{ row.vip }"}, next: each.continue}
          greet: {type: start, label: Greet, params: [{name: vip}], next: check}
          check: {type: condition, expression: "{{ vip }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: wine}, next: tell}
          tell: {type: say, text: "You get ${dictionary.gift}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "check (onFalse) → tell"}}]
  - name: nor does an edge that starts over
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: who}
          who: {type: ask, prompt: Name?, next: check}
          check: {type: condition, expression: "{{ result == 'Ann' }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: wine}, next: tell}
          tell: {type: say, text: "You get ${dictionary.gift}", next: who}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "check (onFalse) → tell"}}]
  - name: the rest of the round fills it for the next
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: each}
          each: {type: for, each: row, in: $<dictionary.rows>, body: check}
          check: {type: condition, expression: "{{ row.vip }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: wine}, next: tell}
          tell: {type: say, text: "You get ${dictionary.gift}", next: keep}
          keep: {type: assignment, pairs: {gift: beer}, next: each.continue}
    expect:
      findings: []
  - name: the rest of the caller's round fills it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: each}
          each: {type: for, each: row, in: $<dictionary.rows>, body: call}
          call: {type: runFlow, flowName: t-Greet, args: {vip: "{ row.vip }"}, next: keep}
          keep: {type: assignment, pairs: {gift: beer}, next: each.continue}
          greet: {type: start, label: Greet, params: [{name: vip}], next: check}
          check: {type: condition, expression: "{{ vip }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: wine}, next: tell}
          tell: {type: say, text: "You get ${dictionary.gift}"}
    expect:
      findings: []
  - name: a write after the loop fills no round
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: each}
          each: {type: for, each: row, in: $<dictionary.rows>, body: check, next: keep}
          keep: {type: assignment, pairs: {gift: beer}}
          check: {type: condition, expression: "{{ row.vip }}", onTrue: offer, onFalse: tell}
          offer: {type: assignment, pairs: {gift: wine}, next: tell}
          tell: {type: say, text: "You get ${dictionary.gift}", next: each.continue}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "check (onFalse) → tell"}}]
  - name: one choice of a menu shows what another fills
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: menu}
          menu: {type: ask, prompt: Add or show?, next: check}
          check: {type: condition, expression: "{{ result == 'add' }}", onTrue: add, onFalse: tell}
          add: {type: assignment, pairs: {cart: wine}, next: menu}
          tell: {type: say, text: "Cart: ${dictionary.cart}", next: menu}
    expect:
      findings: []
  - name: a question opens with what was wrong with the last reply
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: "${dictionary.problem}How old are you?", extract: [{name: years, dataType: number, isRequired: true}], onError: sorry, next: adult}
          sorry: {type: assignment, pairs: {problem: "That was no number. "}, next: age}
          adult: {type: condition, expression: "{{ years }} >= 18", onTrue: ok, onFalse: young}
          young: {type: assignment, pairs: {problem: "Ask a parent to answer. "}, next: age}
          ok: {type: end, return: "{ years }"}
    expect:
      findings: []
  - name: a retried question quotes the last reply
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age:
            type: ask
            prompt: "{{ f'Sorry, {result} is no number. ' if command.attempt > 1 else '' }}How old are you?"
            extract: [{name: years, dataType: number, isRequired: true}]
            retry: {attempts: 3}
            next: ok
          ok: {type: end, return: "{ years }"}
    expect:
      findings: []
  - name: that reply is text, whatever result was before
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: sort}
          sort: {type: agent, prompts: [{role: user, content: Sort}], extract: [{name: topic}], next: age}
          age:
            type: ask
            prompt: "{{ result + ' is no number. ' if command.attempt > 1 else '' }}How old are you?"
            extract: [{name: years, dataType: number, isRequired: true}]
            retry: {attempts: 3}
            next: ok
          ok: {type: end, return: "{ years }"}
    expect:
      findings: []
  - name: after a timeout there is no reply to quote
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age:
            type: ask
            prompt: "{{ f'Sorry, {result} is no number. ' if command.attempt > 1 else '' }}How old are you?"
            extract: [{name: years, dataType: number, isRequired: true}]
            timeoutMs: 1000
            retry: {attempts: 3}
            next: ok
          ok: {type: end, return: "{ years }"}
    expect:
      findings: [maybe-unset]
  - name: a handler quotes the reply that did not fit
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, extract: [{name: years, dataType: number, isRequired: true}], onError: again, next: ok}
          again: {type: ask, prompt: "Sorry, {{ result }} is not a number. How old?", extract: [{name: years, dataType: number, isRequired: true}], onError: again, next: ok}
          ok: {type: end, return: "{ years }"}
    expect:
      findings: []
  - name: unless the question may have timed out
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: age}
          age: {type: ask, prompt: How old?, timeoutMs: 1000, extract: [{name: years, dataType: number, isRequired: true}], onError: again, next: ok}
          again: {type: ask, prompt: "Sorry, {{ result }} is not a number. How old?", extract: [{name: years, dataType: number, isRequired: true}], onError: again, next: ok}
          ok: {type: end, return: "{ years }"}
    expect:
      findings: [maybe-unset]
