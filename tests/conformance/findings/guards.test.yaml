description: What counts as set, where paths alone would not say so.
cases:
  - name: equality with a literal guards its true arm
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: test}
          offer: {type: var, set: {dictionary.tier: gold}, next: test}
          test: {type: condition, expression: "${dictionary.tier} === 'gold'", onTrue: tell}
          tell: {type: say, text: "{{ dictionary.tier }}"}
    expect:
      findings: []
  - name: inequality in quotes guards its false arm
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: test}
          offer: {type: var, set: {dictionary.tier: gold}, next: test}
          test: {type: condition, expression: "'${dictionary.tier}' != 'gold'", onFalse: tell}
          tell: {type: say, text: "{{ dictionary.tier }}"}
    expect:
      findings: []
  - name: equality does not guard the other arm
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: test}
          offer: {type: var, set: {dictionary.tier: gold}, next: test}
          test: {type: condition, expression: "${dictionary.tier} === 'gold'", onFalse: tell}
          tell: {type: say, text: "{{ dictionary.tier }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ tell"}}]
  - name: an ordering is no guard of its own operand
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: test}
          offer: {type: var, set: {dictionary.tier: gold}, next: test}
          test: {type: condition, expression: "${dictionary.tier} < 'h'"}
    expect:
      findings: [maybe-unset]
  - name: one test vouches for all that is seeded with it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: known}
          known: {type: condition, expression: "{{ sys.exists('conv', 'turns') }}", onTrue: count, onFalse: seed}
          seed: {type: var, set: {conv.turns: 0, conv.cart: []}, next: count}
          count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}, next: tell}
          tell: {type: say, text: "{{ conv.cart }}"}
    expect:
      findings: []
  - name: also when the next node seeds it
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: known}
          known: {type: condition, expression: "{{ sys.exists('conv', 'turns') }}", onTrue: count, onFalse: seed}
          seed: {type: var, set: {conv.turns: 0}, next: more}
          more: {type: var, set: {agent.cart: []}, next: count}
          count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}, next: tell}
          tell: {type: say, text: "{{ agent.cart }}"}
    expect:
      findings: []
  - name: also within an expression
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ conv.cart if sys.exists('conv', 'turns') else 0 }}", next: seed}
          seed: {type: var, set: {conv.turns: 0, conv.cart: []}}
    expect:
      findings: []
  - name: not when another entry sets the tested variable alone
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: known}
          known: {type: condition, expression: "{{ sys.exists('conv', 'turns') }}", onTrue: count, onFalse: seed}
          seed: {type: var, set: {conv.turns: 0, conv.cart: []}, next: count}
          count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}, next: tell}
          tell: {type: say, text: "{{ conv.cart }}"}
          other: {type: start, label: Reset, next: reset}
          reset: {type: var, set: {conv.turns: 0}}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "conv.cart"}}]
  - name: not when it is seeded on one arm
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: known}
          known: {type: condition, expression: "{{ sys.exists('conv', 'turns') }}", onTrue: count, onFalse: seed}
          seed: {type: var, set: {conv.turns: 0}, next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: more, onFalse: count}
          more: {type: var, set: {conv.cart: []}, next: count}
          count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}, next: tell}
          tell: {type: say, text: "{{ conv.cart }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "conv.cart"}}]
  - name: a test of a local that nothing sets
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {name: Ann}, next: test}
          test: {type: condition, expression: "{{ sys.exists('local', 'nmae') }}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`name`"}}]
  - name: a test of a local that is set later
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: "{{ sys.exists('local', 'name') }}", onFalse: keep}
          keep: {type: var, set: {name: Ann}}
    expect:
      findings: []
  - name: an unknown local that is tested and read is reported once
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ name if sys.exists('local', 'name') else '' }}"}
    expect:
      findings: [unset-variable]
  - name: an expression reads a session key that one arm sets
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: test}
          offer: {type: var, set: {session.tier: gold}, next: test}
          test: {type: say, text: "{{ session.tier }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "check (onFalse)"}}]
  - name: a placeholder or a default allows for that
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: test}
          offer: {type: var, set: {session.tier: gold}, next: test}
          test: {type: say, text: "${session.tier} {{ session.get('tier') }}"}
    expect:
      findings: []
  - name: a branch reads what an earlier branch has put in the session
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Left}, {flowName: t-Right}]}
          left: {type: start, label: Left, next: one}
          right: {type: start, label: Right, next: two}
          one: {type: var, set: {session.tier: gold}}
          two: {type: say, text: "{{ session.tier }}"}
    expect:
      findings: []
  - name: branches that write the same constant do not race
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: clear}
          clear: {type: var, set: {session.failed: false}, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Left}, {flowName: t-Right}]}
          left: {type: start, label: Left, next: one}
          right: {type: start, label: Right, next: two}
          one: {type: var, set: {session.failed: true}}
          two: {type: var, set: {session.failed: "{{ True }}"}}
    expect:
      findings: []
  - name: a branch that may write another constant does
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Left}, {flowName: t-Right}]}
          left: {type: start, label: Left, next: one}
          right: {type: start, label: Right, next: two}
          one: {type: var, set: {session.failed: true}}
          two: {type: var, set: {session.failed: true}, next: three}
          three: {type: var, set: {session.failed: false}}
    expect:
      findings: [session-race]
  - name: nor do clones that write one constant
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: tell}
          tell: {type: var, set: {session.seen: true}}
    expect:
      findings: []
  - name: a cycle of entries begins at Main
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: assignment, pairs: {name: Ann}, next: go}
          go: {type: jumpFlow, flowName: t-Menu}
          menu: {type: start, label: Menu, next: tell}
          tell: {type: say, text: "{{ dictionary.name }}", next: again}
          again: {type: ask, prompt: Again?, next: back}
          back: {type: jumpFlow, flowName: t-Main}
    expect:
      findings: []
  - name: so the others have only what it sets
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: go}
          offer: {type: var, set: {dictionary.name: gold}, next: go}
          go: {type: jumpFlow, flowName: t-Menu}
          menu: {type: start, label: Menu, next: tell}
          tell: {type: say, text: "{{ dictionary.name }}", next: again}
          again: {type: ask, prompt: Again?, next: back}
          back: {type: jumpFlow, flowName: t-Main}
    expect:
      findings: [maybe-unset]
  - name: without a Main, a cycle begins at the entry that declares input
    files:
      menu.flow.yaml: |
        nodes:
          menu: {type: start, label: Show, next: tell}
          tell: {type: ask, prompt: "{{ dictionary.name }}?", next: back}
          back: {type: jumpFlow, flowName: welcome-Greet}
      welcome.flow.yaml: |
        nodes:
          greet: {type: start, label: Greet, input: [{name: name, isRequired: true}], next: go}
          go: {type: jumpFlow, flowName: menu-Show}
    expect:
      findings: []
  - name: a clone reads a key that its parent has no other use for
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}, {name: question}], next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.question} ${dictionary.title}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`args`"}}]
  - name: a clone declares that its element has that key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}, {name: question}], next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, input: [{name: question}], next: tell}
          tell: {type: say, text: "${dictionary.question}"}
    expect:
      findings: []
  - name: the parent puts that key into the elements
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: make}
          make: {type: assignment, pairs: {question: Why?, rows: [{question: How?}]}, next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.question}"}
    expect:
      findings: []
  - name: the parent and the elements each have a title
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}, {name: title}], next: head}
          head: {type: say, text: "${dictionary.title}", next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.title}"}
    expect:
      findings: []
  - name: a handler reads what its node would have extracted
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: status}], onError: tell}
          tell: {type: say, text: "{{ status }}"}
    expect:
      findings: [{code: unset-variable, help: {$contains: "when `find` fails"}}]
  - name: a handler reads the result of the node that failed
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: status}], onError: tell}
          tell: {type: say, text: "{{ result }}"}
    expect:
      findings: [{code: unset-variable, help: {$contains: "when `find` fails"}}]
  - name: the node's next reads both
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: find}
          find: {type: tool, name: find, extract: [{name: status}], next: tell}
          tell: {type: say, text: "{{ status }} {{ result }}"}
    expect:
      findings: []
