description: Locals, agent and conversation variables, and the read-only names.
cases:
  - name: a local is set and read without a prefix, holds any value, and stays out of the stores
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {a: 1, b: "{ a + 1 }", c: "{{ b }} items", d: ["{ a }", {e: null}], f: false}, next: done}
          done: {type: end, return: "{ [a, b, c, d, f] }"}
    expect: {findings: [], result: [1, 2, 2 items, [1, {e: null}], false], dictionary: {}, session: {}}

  - name: a called flow has fresh locals, and the caller keeps its own
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {x: outer}, next: call}
          call: {type: runFlow, flowName: App-Inner, next: done}
          done: {type: end, return: "{ [x, result, sys.exists('local', 'saw')] }"}
          inner: {type: start, label: Inner, next: own}
          own: {type: var, set: {saw: "{ sys.exists('local', 'x') }", x: inner}, next: back}
          back: {type: end, return: "{ [saw, x] }"}
    expect: {result: [outer, [false, inner], false]}

  - name: a second call does not find the locals of the first
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: runFlow, flowName: App-Inner, next: second}
          second: {type: runFlow, flowName: App-Inner, next: done}
          done: {type: end, return: "{ result }"}
          inner: {type: start, label: Inner, next: count}
          count: {type: var, set: {n: "{ (n if sys.exists('local', 'n') else 0) + 1 }"}, next: back}
          back: {type: end, return: "{ n }"}
    expect: {result: 1}

  - name: reading a local that this path did not set is a NameError
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: go}], next: test}
          test: {type: condition, expression: $<dictionary.go>, onTrue: set, onFalse: done}
          set: {type: var, set: {x: 1}, next: done}
          done: {type: end, return: "{ x }", allow: [maybe-unset]}
    input: {go: false}
    expect: {error: {type: NameError, node: done, message: {$contains: x}}}

  - name: an agent variable is seeded on first use and lives across turns, but a local does not
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: count}
          count:
            type: var
            set:
              agent.count: "{ (agent.count if sys.exists('agent', 'count') else 0) + 1 }"
              n: "{ (n if sys.exists('local', 'n') else 0) + 1 }"
            next: done
          done: {type: end, return: "{ [agent.count, n] }"}
    turns: [{expect: {result: [1, 1]}}, {expect: {result: [2, 1]}}, {expect: {result: [3, 1]}}]

  - name: entries of one controller share agent variables, and all controllers share conversation variables
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {agent.mine: shop, conv.order: {id: 7, lines: [1.5, null]}}, next: call}
          call: {type: runFlow, flowName: Billing-Main, next: done}
          done: {type: end, return: "{ [result, agent.mine, conv.order.id] }"}
          later: {type: start, label: Later, next: show}
          show: {type: end, return: "{ [agent.mine, conv.order] if sys.exists('agent', 'mine') and sys.exists('conv', 'order') else None }"}
      Billing.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {saw: "{ agent.mine if sys.exists('agent', 'mine') else 'nothing' }", agent.mine: billing, conv.order.id: "{ conv.order.id + 1 }"}, next: done}
          done: {type: end, return: "{ saw }"}
    turns:
      - {entry: App-Main, expect: {result: [nothing, shop, 8]}}
      - {entry: App-Later, expect: {result: [shop, {id: 8, lines: [1.5, null]}]}}
      - {entry: Billing-Main, expect: {result: billing}}

  - name: the same name in each scope is a different variable
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {x: 1, agent.x: 2, conv.x: 3, dictionary.x: 4, session.x: 5}, next: done}
          done: {type: end, return: "{ [x, agent.x, conv.x, dictionary.x, session.x] }"}
    expect: {findings: [], result: [1, 2, 3, 4, 5], dictionary: {x: 4}, session: {x: 5}}

  - name: an unset agent or conversation variable is a NameError
    files:
      App.flow.yaml: |
        allow: [never-set, maybe-unset]
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: say, text: "{{ agent.x }}", onError: tell}
          tell: {type: say, text: "{{ exc.type }}", next: second}
          second: {type: say, text: "{{ conv.x }}"}
    expect: {output: [NameError], error: {type: NameError, node: second}}

  - name: exists looks in five scopes, and a variable that holds null exists
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: before}
          before: {type: say, text: "{{ [sys.exists('local', 'x'), sys.exists('agent', 'x'), sys.exists('conv', 'x'), sys.exists('dictionary', 'x'), sys.exists('session', 'x')] }}", next: set}
          set: {type: var, set: {x: null, agent.x: null, conv.x: null, dictionary.x: null, session.x: null}, next: done}
          done: {type: end, return: "{ [sys.exists('local', 'x'), sys.exists('agent', 'x'), sys.exists('conv', 'x'), sys.exists('dictionary', 'x'), sys.exists('session', 'x')] }"}
    expect: {output: ["[false,false,false,false,false]"], result: [true, true, true, true, true]}

  - name: exists takes a computed name
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {a: 1, conv.b: 2}, next: done}
          done: {type: end, return: "{ [[sys.exists('local', name), sys.exists('conv', name)] for name in ['a', 'b']] }"}
    expect: {result: [[true, false], [false, true]]}

  - name: exists refuses an unknown scope
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ sys.exists('global', 'x') }"}
    expect: {findings: [{code: invalid-value, line: 3}]}

  - name: what a failed run wrote to the conversation stays
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: test}
          test: {type: condition, expression: "{{ sys.exists('conv', 'tried') }}", onTrue: done, onFalse: set}
          set: {type: var, set: {conv.tried: once}, next: stop}
          stop: {type: fail, message: stopped}
          done: {type: end, return: "{ conv.tried }"}
    turns: [{expect: {status: failed}}, {expect: {result: once}}]

  - name: branches share conversation variables and have locals of their own
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: var, set: {conv.seen: [], x: 1}, next: both}
          both: {type: parallel, branches: [{flowName: App-Work}, {flowName: App-Work}], next: done}
          done: {type: end, return: "{ [conv.seen, x] }"}
          work: {type: start, label: Work, next: add}
          add: {type: var, set: {conv.seen: "{ conv.seen + [sys.exists('local', 'x')] }", x: 2}}
    expect: {result: [[false, false], 1]}

  - name: result is that of the latest node that produces one, in this call
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: tool, name: first, next: keep}
          keep: {type: var, set: {kept: "{ result }"}, next: tell}
          tell: {type: say, text: "{{ result }}", next: call}
          call: {type: runFlow, flowName: App-Inner, next: done}
          done: {type: end, return: "{ [kept, result] }"}
          inner: {type: start, label: Inner, next: second}
          second: {type: tool, name: second}
    mocks: {first: {result: one}, second: {result: two}}
    expect: {output: [one], result: [one, null]}

  - name: a node that fails leaves result as it was, and exc describes the failure
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: tool, name: first, next: second}
          second: {type: tool, name: second, onError: done}
          done: {type: end, return: "{ [result, exc] }"}
    mocks: {first: {result: one}, second: {error: gone, details: {status: 410, body: sorry}}}
    expect: {result: [one, {type: ToolError, message: gone, flow: App-Main, node: second, details: {status: 410, body: sorry}}]}

  - name: command names the running node, and attempt counts from one
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: charge}
          charge: {type: tool, name: charge, args: "{ [command.id, command.type, command.attempt] }", retry: {attempts: 2}, next: done}
          done: {type: end, return: "{ [command.id, command.type, command.attempt] }"}
    mocks: {charge: [{error: busy}, {result: 1}]}
    expect:
      result: [done, end, 1]
      requests: [{payload: {args: [charge, tool, 1]}}, {payload: {args: [charge, tool, 2]}}]

  - name: command.key is the same within a visit, and differs between visits and runs
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: each}
          each: {type: for, each: round, in: [1, 2], body: keep, next: done}
          keep:
            type: var
            set:
              same: "{ command.key == command.key }"
              conv.keys: "{ (conv.keys if sys.exists('conv', 'keys') else []) + [command.key if same else 'changed'] }"
            next: each.continue
          done: {type: end, return: "{ len({key: 1 for key in conv.keys}) }", allow: [maybe-unset]}
    turns: [{expect: {result: 2}}, {expect: {result: 4}}]

  - name: sys gives the message and the ids
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ [sys.query, sys.sessionId, sys.parentSessionId, sys.requestId] }"}
    turns:
      - {message: Hello, expect: {result: [Hello, session-1, null, request-1]}}
      - {expect: {result: [null, session-1, null, request-2]}}

  - name: system variables are text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ [current_date, current_time, current_datetime, current_timestamp, current_day, current_month, current_year, current_weekday] }"}
    expect:
      findings: []
      result: ["2026-03-09", "14:05", "2026-03-09T14:05:00Z", "1773065100000", "9", "3", "2026", Monday]

  - name: system variables are in the offset of the start time, and show the time of the latest answer
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: slow}
          slow: {type: tool, name: slow, next: done}
          done: {type: end, return: "{{current_weekday}} {{current_date}} {{current_time}} {{current_datetime}} {{current_timestamp}}"}
    now: "2025-12-31T23:30:00-05:30"
    mocks: {slow: {result: 1, delayMs: 7200000}}
    expect: {result: "Thursday 2026-01-01 01:30 2026-01-01T01:30:00-05:30 1767250800000"}

  - name: constants are literal, and each file has its own
    files:
      App.flow.yaml: |
        const: {currency: EUR, rates: {vat: 0.2}, raw: "{{ x }} ${dictionary.y}"}
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: Other-Main, next: done}
          done: {type: end, return: "{ [const.currency, const.rates.vat, const.raw, result] }"}
      Other.flow.yaml: |
        const: {currency: USD}
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: "{ const.currency }"}
    expect: {findings: [stored-as-text], result: [EUR, 0.2, "{{ x }} ${dictionary.y}", USD]}
