# Reads of locals, `result`, `exc` and constants.
cases:
  - name: a misspelt name is found in a prompt, a condition and a loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: name}
          name: {type: var, set: {user_name: Ann}, next: greet}
          greet: {type: agent, prompts: [{role: user, content: "Greet {{ username }}"}], next: check}
          check: {type: condition, expression: "{{ username }} === 'Ann'", onTrue: each}
          each: {type: for, each: letter, in: "{ list(username) }", body: each.continue}
    expect:
      rendered: |
        error[unset-variable]: nothing sets `username`, and nothing reads `user_name`
           ╭─ t.flow.yaml:3:27
           │
         3 │   name: {type: var, set: {user_name: Ann}, next: greet}
           │                           ────┬────
           │                               ╰────── nothing reads this
         4 │   greet: {type: agent, prompts: [{role: user, content: "Greet {{ username }}"}], next: check}
           │                                                                  ────┬───
           │                                                                      ╰───── read here
         5 │   check: {type: condition, expression: "{{ username }} === 'Ann'", onTrue: each}
           │                                            ────┬───
           │                                                ╰───── read here
         6 │   each: {type: for, each: letter, in: "{ list(username) }", body: each.continue}
           │                                               ────┬───
           │                                                   ╰───── read here
           = help: did you mean `username`?
           = fix: name: {type: var, set: {username: Ann}, next: greet}
  - name: names from other languages, other scopes and older products
    files:
      t.flow.yaml: |
        const: {currency: EUR}
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {dictionary.total: 1}, next: done}
          done:
            type: end
            return: "{ [true, null, total, const.curency, conversation_history, tool_response, gold] }"
    expect:
      findings:
        - {code: unset-variable, help: {$contains: "`True`"}}
        - {code: unset-variable, help: {$contains: "`None`"}}
        - {code: unset-variable, help: {$contains: "`dictionary.total`"}}
        - {code: unset-variable, help: {$contains: "`currency`"}}
        - {code: unset-variable, help: {$contains: "`history`"}}
        - {code: unset-variable, help: {$contains: "`result`"}}
        - {code: unset-variable, help: {$contains: "'gold'"}}
  - name: declared, system and comprehension variables need no write
    files:
      t.flow.yaml: |
        variables: [{name: limit}]
        const: {currency: EUR}
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ [limit, const.currency, current_date, sys.query, [n for n in [1]]] }"}
    expect:
      findings: []
  - name: a comprehension's variable ends with it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ [n for n in [1]] + [n] }"}
    expect:
      findings: [unset-variable]
  - name: a local is read before it is set
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: greet}
          greet: {type: say, text: "Hello {{ name }}", next: who}
          who: {type: ask, prompt: Your name, extract: [{name: name}]}
    expect:
      rendered: |
        error[unset-variable]: `name` is read before anything sets it
           ╭─ t.flow.yaml:3:38
           │
         3 │   greet: {type: say, text: "Hello {{ name }}", next: who}
           │                                      ──┬─
           │                                        ╰─── has no value here
         4 │   who: {type: ask, prompt: Your name, extract: [{name: name}]}
           │                                                        ──┬─
           │                                                          ╰─── set only here, after the read
           = help: give it a value first
  - name: a called flow does not see its caller's locals
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {total: 1}, next: call}
          call: {type: runFlow, flowName: t-Show}
          show: {type: start, label: Show, next: tell}
          tell: {type: say, text: "{{ total }}"}
    expect:
      findings: [{code: unset-variable, help: {$contains: "`args`"}}]
  - name: result is read before any node gives one
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ result }"}
    expect:
      findings: [unset-variable]
  - name: a local is set on one arm only
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: var, set: {discount: 10}, next: reply}
          reply: {type: say, text: "You save {{ discount }}%"}
    expect:
      rendered: |
        warning[maybe-unset]: `discount` is not set on the path main → check (onFalse) → reply
           ╭─ t.flow.yaml:5:41
           │
         3 │   check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
           │                                        ────────┬────────
           │                                                ╰────────── it is not set when this is false
         4 │   offer: {type: var, set: {discount: 10}, next: reply}
           │                            ────┬───
           │                                ╰───── set here
         5 │   reply: {type: say, text: "You save {{ discount }}%"}
           │                                         ────┬───
           │                                             ╰───── may have no value here
           = help: set it on that path too, or guard the read: `discount if sys.exists('local', 'discount') else …`
  - name: a static is set on both outputs of its node
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: reply, onFalse: reply, static: [{name: b, value: "{{ a }}"}, {name: a, value: 1}]}
          reply: {type: say, text: "{{ b }}"}
    expect:
      findings: []
  - name: guards within an expression
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: done}
          offer: {type: var, set: {n: 10}, next: done}
          done:
            type: end
            return:
              - "{ n if sys.exists('local', 'n') else 0 }"
              - "{ sys.exists('local', 'n') and n > 1 }"
              - "{ not sys.exists('local', 'n') or n > 1 }"
              - "{ [n for _ in [1] if sys.exists('local', 'n')] }"
    expect:
      findings: []
  - name: a guard covers only its own side
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: done}
          offer: {type: var, set: {n: 10}, next: done}
          done:
            type: end
            return:
              - "{ 0 if sys.exists('local', 'n') else n }"
              - "{ sys.exists('local', 'n') or n }"
              - "{ n is None }"
    expect:
      findings: [{code: maybe-unset, line: 8}]
  - name: a loop may make no passes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: for, each: item, in: $<dictionary.items>, body: keep, next: done}
          keep: {type: var, set: {last: "{ item }"}, next: each.continue}
          done: {type: end, return: "{ last }"}
    expect:
      rendered: |
        warning[maybe-unset]: `last` is not set on the path main → each (no iterations) → done
           ╭─ t.flow.yaml:5:32
           │
         3 │   each: {type: for, each: item, in: $<dictionary.items>, body: keep, next: done}
           │   ──┬─
           │     ╰─── it is not set when this loop has no elements
         4 │   keep: {type: var, set: {last: "{ item }"}, next: each.continue}
           │                           ──┬─
           │                             ╰─── set here
         5 │   done: {type: end, return: "{ last }"}
           │                                ──┬─
           │                                  ╰─── may have no value here
           = help: set it on that path too, or guard the read: `last if sys.exists('local', 'last') else …`
  - name: a loop over a written list makes a pass
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: item, in: [1, 2], body: each.continue, next: done}
          done: {type: end, return: "{ item }"}
    expect:
      findings: []
  - name: a sum is not started before its loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: item, in: [1, 2], body: add}
          add: {type: var, set: {total: "{ total + item }"}, next: each.continue}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "main → each (body) → add"}}]
  - name: a handler rejoins without its node's extract
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: price}
          price: {type: tool, name: price, extract: [{name: amount}], next: tell, onError: log}
          log: {type: say, text: "{{ exc.message }}", next: tell}
          tell: {type: say, text: "{{ amount }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "main → price (fails) → log → tell"}}]
  - name: a start node's handler is reached from the first node that can fail
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, onError: sorry, next: begin}
          begin: {type: var, set: {step: 1}, next: price}
          price: {type: tool, name: price, extract: [{name: amount}], next: charge}
          charge: {type: tool, name: charge}
          sorry: {type: say, text: "{{ exc.type }} at step {{ step }}, for {{ amount }}"}
    expect:
      rendered: |
        warning[maybe-unset]: `amount` is not set on the path main → begin → price (fails) → sorry
           ╭─ t.flow.yaml:6:71
           │
         4 │   price: {type: tool, name: price, extract: [{name: amount}], next: charge}
           │   ──┬──                                             ───┬──
           │     ╰─────────────────────────────────────────────────────── it is not set when this node fails
           │                                                        │
           │                                                        ╰──── set here
           │
         6 │   sorry: {type: say, text: "{{ exc.type }} at step {{ step }}, for {{ amount }}"}
           │                                                                       ───┬──
           │                                                                          ╰──── may have no value here
           = help: set it on that path too, or guard the read: `amount if sys.exists('local', 'amount') else …`
  - name: exc is read where success also leads
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: price}
          price: {type: tool, name: price, next: report, onError: report}
          report: {type: say, text: "{{ exc.message }}"}
    expect:
      rendered: |
        error[exc-outside-handler]: `exc` is read outside an error handler: no error has happened on the path main → price → report
           ╭─ t.flow.yaml:4:33
           │
         4 │   report: {type: say, text: "{{ exc.message }}"}
           │                                 ─┬─
           │                                  ╰─── there may be no error here
           = help: only `onError` edges may lead to a node that reads `exc`; give other paths a node of their own
  - name: exc lasts through the nodes after a handler
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: price}
          price: {type: tool, name: price, onError: log}
          log: {type: tool, name: log, next: report}
          report: {type: say, text: "{{ exc.message }}"}
    expect:
      findings: []
  - name: a global node reads a local
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: who}
          who: {type: ask, prompt: Your name, extract: [{name: name}], next: when}
          when: {type: ask, prompt: When}
          help: {type: say, text: "Sorry, {{ name }}", global: {when: "{{ result == 'help' }}", resume: true}}
    expect:
      rendered: |
        error[global-scope]: a global node cannot read the local `name`
           ╭─ t.flow.yaml:5:38
           │
         3 │   who: {type: ask, prompt: Your name, extract: [{name: name}], next: when}
           │                                                        ──┬─
           │                                                          ╰─── set here
           │
         5 │   help: {type: say, text: "Sorry, {{ name }}", global: {when: "{{ result == 'help' }}", resume: true}}
           │                                      ──┬─
           │                                        ╰─── not available in a global node
           = help: a global node can take over from any question, before or after this is set; keep the value in `dictionary.name` or `conv.name`
  - name: a global node that resumes takes nothing away
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: who}
          who: {type: ask, prompt: Your name, extract: [{name: name}], next: when}
          when: {type: ask, prompt: "When, {{ name }}?", next: bye}
          bye: {type: say, text: "Bye, {{ name }}"}
          help: {type: say, text: "You said {{ result }}", global: {when: "{{ result == 'help' }}", resume: true}}
    expect:
      findings: []
  - name: a global node skips the question's extract
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: who}
          who: {type: ask, prompt: Your name, extract: [{name: name}], next: bye}
          bye: {type: say, text: "Bye, {{ name }}"}
          stop: {type: say, text: Stopping, global: {when: "{{ result == 'stop' }}"}, next: bye}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "who (interrupted) → stop → bye"}}]
  - name: a long path keeps its ends and the place where it parts
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: a1}
          a1: {type: say, text: Hi, next: a2}
          a2: {type: say, text: Hi, next: a3}
          a3: {type: say, text: Hi, next: check}
          check: {type: switch, cases: [{when: $<dictionary.vip>, next: offer}], next: b1}
          offer: {type: var, set: {n: 1}, next: b1}
          b1: {type: say, text: Hi, next: b2}
          b2: {type: say, text: Hi, next: b3}
          b3: {type: say, text: Hi, next: b4}
          b4: {type: end, return: "{ n }"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "main → a1 → … → check (no case holds) → … → b2 → b3 → b4"}}]
  - name: a misspelt field causes no finding about what it would have set
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: who}
          who: {type: ask, prompt: Your name, extrct: [{name: name}], next: bye}
          bye: {type: say, text: "Bye, {{ name }}"}
    expect:
      findings: [unknown-field]
  - name: a misspelt edge causes no finding about what lies beyond it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {n: 1, dictionary.m: 2}, next: dnoe}
          done: {type: end, return: "{{ n }} ${dictionary.m}"}
    expect:
      findings: [unknown-node]

  - name: reading an optional input can fail before a local is set
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: who}], onError: tell, next: keep}
          keep: {type: var, set: {name: "{{ dictionary.who }}"}, next: work}
          work: {type: tool, name: work}
          tell: {type: say, text: "Sorry, {{ name }}"}
    expect:
      findings: [{code: maybe-unset, line: 3}, {code: maybe-unset, message: {$contains: "keep (fails)"}}]

  - name: reading one with a default cannot
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: who, defaultValue: you}], onError: tell, next: keep}
          keep: {type: var, set: {name: "{{ dictionary.who }}"}, next: work}
          work: {type: tool, name: work}
          tell: {type: say, text: "Sorry, {{ name }}"}
    expect:
      findings: []

  - name: a loop that is not running fails at its continue edge
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: skip}], next: check}
          check: {type: condition, expression: $<dictionary.skip>, onTrue: each.continue, onFalse: keep}
          keep: {type: var, set: {name: Ann}, next: each}
          each: {type: for, each: x, in: [1], body: each.continue, onError: tell}
          tell: {type: say, text: "Sorry, {{ name }}"}
    expect:
      findings: [maybe-unset]

  - name: its handler has what was set before either way in
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: skip}], next: check}
          check: {type: condition, expression: $<dictionary.skip>, onTrue: keep, onFalse: keep}
          keep: {type: var, set: {name: Ann}, next: each}
          each: {type: for, each: x, in: [1], body: each.continue, onError: tell}
          tell: {type: say, text: "Sorry, {{ name }}"}
    expect:
      findings: []

  - name: an entry is checked although a called flow has an edge to its start node
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Begin, next: tell}
          tell: {type: say, text: "{{ result }}", next: call}
          call: {type: runFlow, flowName: t-Sub}
          other: {type: start, label: Other, next: also}
          also: {type: runFlow, flowName: t-Sub}
          sub: {type: start, label: Sub, next: work}
          work: {type: tool, name: work, next: main}
    expect:
      findings: [maybe-unset]
