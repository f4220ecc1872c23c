description: Global nodes.
cases:
  - name: the first true rule takes control before the extract
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "How many?", extract: [{name: guests, dataType: number}], next: done}
          done: {type: end, return: "{ guests }"}
          human: {type: say, text: Connecting you., global: {when: "{{ 'human' in result }}"}, next: handed}
          handed: {type: end, return: "{ result }"}
          stop: {type: end, return: stopped, global: {when: "{{ 'stop' in result }}"}}
    mocks: {ask: [{result: "2"}, {result: "stop, a human"}, {result: stop}]}
    turns:
      - expect: {result: 2, nodes: [main, ask, done]}
      - expect: {result: "stop, a human", output: [Connecting you.], nodes: [main, ask, human, handed]}
      - expect: {result: stopped}

  - name: a global node is not unreachable
    files: *flow1
    expect: {findings: []}

  - name: with resume the interrupted question is asked again, and locals are kept
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: ask, prompt: "Name?", extract: [{name: name}], next: second}
          second: {type: ask, prompt: "How many, {{ name }}?", extract: [{name: guests, dataType: number}], next: done}
          done: {type: end, return: "{ [name, guests] }"}
          help: {type: say, text: "Open on {{ current_weekday }}.", global: {when: "{{ result }} === 'help'", resume: true}}
    turns:
      - {expect: {pending: [{prompt: "Name?"}]}}
      - {message: help, expect: {output: [Open on Monday.], pending: [{prompt: "Name?"}]}}
      - {message: Ann, expect: {pending: [{prompt: "How many, Ann?"}]}}
      - {message: help, expect: {output: [Open on Monday.], pending: [{prompt: "How many, Ann?"}]}}
      - {message: "2", expect: {result: [Ann, 2]}}

  - name: an interruption uses up no attempt
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "How many?", extract: [{name: guests, dataType: number}], retry: {attempts: 2}, next: done}
          done: {type: end, return: "{ guests }"}
          help: {type: say, text: Digits., global: {when: "{{ result == 'help' }}", resume: true}}
    mocks: {ask: [{result: help}, {result: help}, {result: few}, {result: "2"}]}
    expect: {result: 2, output: [Digits., Digits.]}

  - name: rules apply in every entry of their file, but not to other files or to questions for someone else
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: boss}
          boss: {type: ask, prompt: "Allow?", to: supervisor, next: other}
          other: {type: runFlow, flowName: Other-Main, next: inner}
          inner: {type: runFlow, flowName: App-Inner, next: done}
          done: {type: end, return: "inner gave {{ result }}"}
          begin: {type: start, label: Inner, next: user}
          user: {type: ask, prompt: "And you?"}
          stop: {type: end, return: stopped, global: {when: "{{ result == 'stop' }}"}}
      Other.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Here?"}
    mocks: {boss: {result: stop}, ask: {result: stop}, user: {result: stop}}
    expect: {result: inner gave stopped, requests: [{node: boss}, {node: ask}, {node: user}]}

  - name: a global ask is not interrupted by its own rule
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Order?"}
          confirm: {type: ask, prompt: "Type cancel again", global: {when: "{{ result == 'cancel' }}"}, next: done}
          done: {type: end, return: cancelled}
    mocks: {ask: {result: cancel}, confirm: {result: cancel}}
    expect: {result: cancelled, requests: [{node: ask}, {node: confirm}]}

  - name: a rule and its node read all that is not a local
    files:
      App.flow.yaml: |
        variables: [{name: word, defaultValue: status}]
        const: {shop: Deli}
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {conv.a: 1, agent.b: 2, dictionary.c: 3, session.d: 4}, next: ask}
          ask: {type: ask, prompt: "Order?"}
          status:
            type: end
            global: {when: "{{ result == word }} && ${dictionary.c} === 3"}
            return: "{ [const.shop, conv.a, agent.b, dictionary.c, session.d, sys.sessionId] }"
    mocks: {ask: {result: status}}
    expect: {findings: [], result: [Deli, 1, 2, 3, 4, session-1]}

  - name: a resuming global may call a flow that asks questions of its own
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Order?", next: done}
          done: {type: end, return: "{ result }"}
          detour: {type: runFlow, flowName: App-Address, global: {when: "{{ result == 'moved' }}", resume: true}}
          address: {type: start, label: Address, next: street}
          street: {type: ask, prompt: "Street?", next: keep}
          keep: {type: var, set: {dictionary.street: "{ result }"}}
    entry: App-Main
    mocks: {ask: [{result: moved}, {result: soup}], street: {result: High Street}}
    expect: {result: soup, dictionary: {street: High Street}, requests: [{node: ask}, {node: street}, {node: ask}]}

  - name: a global node has no extract or static
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Order?"}
          look: {type: tool, name: look, global: {when: "{{ result == 'look' }}"}, extract: [{name: a}]}
          tell: {type: say, text: Hi, global: {when: "{{ result == 'hi' }}"}, static: [{name: b, value: 1}]}
    expect: {findings: [{code: global-scope, line: 4}, {code: global-scope, line: 5}]}

  - name: a global node that resumes has no next
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: ask}
          ask: {type: ask, prompt: "Order?", next: done}
          tell: {type: say, text: Hi, global: {when: "{{ result == 'hi' }}", resume: true}, next: done}
          done: {type: end}
    expect: {findings: [{code: invalid-value, line: 4}]}

  - name: global questions that interrupt each other return in order, the latest first
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: order}
          order: {type: ask, prompt: "What?", next: done}
          done: {type: end, return: "{ result }"}
          help: {type: ask, prompt: "Help?", global: {when: "{{ result == 'help' }}", resume: true}}
          tongue: {type: ask, prompt: "Language?", global: {when: "{{ result == 'language' }}", resume: true}}
    mocks:
      order: [{result: help}, {result: soup}]
      help: [{result: language}, {result: menu}, {result: prices}]
      tongue: [{result: help}, {result: French}]
    expect: {result: soup, nodes: [main, order, help, tongue, help, tongue, help, order, done]}

  - name: a global node that failed does not return to its question when an edge reaches it later
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: confirm}
          confirm: {type: ask, prompt: "Pay?", next: charge}
          charge: {type: tool, name: charge, next: balance}
          balance: {type: tool, name: balance, onError: charge, global: {when: "{{ result == 'balance' }}", resume: true}}
    mocks: {confirm: [{result: balance}, {result: "yes"}], charge: {result: 1}, balance: [{error: down}, {result: 5}]}
    expect: {nodes: [main, confirm, balance, charge, balance]}

  - name: a global node that its own handler tries again still returns to its question
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: confirm}
          confirm: {type: ask, prompt: "Pay?", next: balance}
          balance: {type: tool, name: balance, onError: login, global: {when: "{{ result == 'balance' }}", resume: true}}
          login: {type: tool, name: login, next: balance}
    mocks: {confirm: [{result: balance}, {result: "yes"}], login: {result: 1}, balance: [{error: down}, {result: 5}]}
    expect: {nodes: [main, confirm, balance, login, balance, confirm, balance]}

  - name: a global question that was left for another global node does not return to an old question
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: confirm}
          confirm: {type: ask, prompt: "Pay?", next: charge}
          charge: {type: tool, name: charge, next: feedback}
          feedback: {type: ask, prompt: "How was it?", global: {when: "{{ result == 'feedback' }}", resume: true}}
          express: {type: say, text: Paying., next: charge, global: {when: "{{ result == 'pay' }}"}}
    mocks: {confirm: [{result: feedback}, {result: "yes"}], feedback: [{result: pay}, {result: fine}], charge: {result: 1}}
    expect: {nodes: [main, confirm, feedback, express, charge, feedback]}
