description: The parallel node.
cases:
  - name: the three ways to inherit
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user}, {name: n}], next: fan}
          fan:
            type: parallel
            branches:
              - {flowName: App-Idle, description: Starts clean.}
              - {flowName: App-Idle, useParentDictionary: true}
              - {flowName: App-Idle, useParentDictionary: true, dictionaryKey: user}
            assignTo: dictionary.out.all
            next: done
          done: {type: end, return: "{{ result }}"}
          idle: {type: start, label: Idle}
    input: {user: {name: Ann}, n: 1}
    expect:
      findings: []
      result: &all
        - {}
        - {inheritDictionary: {user: {name: Ann}, n: 1}}
        - {inheritDictionary: {name: Ann}}
      dictionary: {user: {name: Ann}, n: 1, out: {all: *all}}

  - name: a key needs the switch, and a blank key means everything
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: n}], next: fan}
          fan:
            type: parallel
            branches:
              - {flowName: App-Idle, useParentDictionary: false, dictionaryKey: n}
              - {flowName: App-Idle, useParentDictionary: true, dictionaryKey: ""}
            next: done
          done: {type: end, return: "{{ result }}"}
          idle: {type: start, label: Idle}
    input: {n: 1}
    expect: {result: [{}, {inheritDictionary: {n: 1}}], dictionary: {n: 1}}

  - name: a missing slice is an empty object
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: slice}], next: fan}
          fan: {type: parallel, branches: [{flowName: App-Idle, useParentDictionary: true, dictionaryKey: slice}], next: done}
          done: {type: end, return: "{{ result }}"}
          idle: {type: start, label: Idle}
    expect: {result: [{inheritDictionary: {}}]}

  - name: a null slice is an empty object
    files: *flow1
    input: {slice: null}
    expect: {result: [{inheritDictionary: {}}]}

  - name: a false slice is an empty object
    files: *flow1
    input: {slice: false}
    expect: {result: [{inheritDictionary: {}}]}

  - name: a zero slice is an empty object
    files: *flow1
    input: {slice: 0}
    expect: {result: [{inheritDictionary: {}}]}

  - name: a slice of empty text is an empty object
    files: *flow1
    input: {slice: ""}
    expect: {result: [{inheritDictionary: {}}]}

  - name: an empty array is inherited as it is
    files: *flow1
    input: {slice: []}
    expect: {result: [{inheritDictionary: []}]}

  - name: other text is inherited as it is
    files: *flow1
    input: {slice: "0"}
    expect: {result: [{inheritDictionary: "0"}]}

  - name: no write reaches the parent or a sibling, even below inheritDictionary
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user}], next: fan}
          fan:
            type: parallel
            branches: [{flowName: App-Writer, useParentDictionary: true}, {flowName: App-Reader, useParentDictionary: true}]
            next: done
          done: {type: end, return: "{{ result }}"}
          writer: {type: start, label: Writer, next: set}
          set: {type: assignment, pairs: {mine: [Bob]}, next: each}
          each: {type: loop, readFrom: dictionary.mine, setTo: dictionary.inheritDictionary.user.name, body: each.continue}
          reader: {type: start, label: Reader, next: look}
          look: {type: assignment, pairs: {seen: [$<dictionary.inheritDictionary.user.name>, $<dictionary.mine>, $<dictionary.user>]}}
    input: {user: {name: Ann}}
    expect:
      dictionary: {user: {name: Ann}}
      result:
        - {inheritDictionary: {user: {name: Bob}}, mine: [Bob]}
        - {inheritDictionary: {user: {name: Ann}}, seen: [Ann, null, null]}

  - name: waits overlap, and results are dictionaries in branch order
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Slow}, {flowName: App-Quick}], next: after}
          after: {type: tool, name: report, args: {all: "{{ result }}"}}
          slow: {type: start, label: Slow, next: long}
          long: {type: tool, name: wait, next: slowDone}
          slowDone: {type: assignment, pairs: {who: slow}}
          quick: {type: start, label: Quick, next: one}
          one: {type: tool, name: wait, next: two}
          two: {type: tool, name: wait, next: quickDone}
          quickDone: {type: assignment, pairs: {who: quick}, next: back}
          back: {type: end, return: not collected}
    mocks: {long: {result: 0, delayMs: 1000}, one: {result: 0, delayMs: 100}, two: {result: 0, delayMs: 100}, after: {result: 0}}
    expect:
      requests:
        - {node: long, flow: App-Slow, atMs: 0}
        - {node: one, flow: App-Quick, atMs: 0}
        - {node: two, atMs: 100}
        - {node: after, atMs: 1000, payload: {args: {all: [{who: slow}, {who: quick}]}}}

  - name: a branch runs until it ends or waits
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-A}, {flowName: App-B}], next: last}
          last: {type: say, text: joined}
          a: {type: start, label: A, next: a1}
          a1: {type: say, text: a1, next: a2}
          a2: {type: say, text: a2, next: wait}
          wait: {type: tool, name: wait, next: a3}
          a3: {type: say, text: a3}
          b: {type: start, label: B, next: b1}
          b1: {type: say, text: b1}
    mocks: {wait: {result: 0}}
    expect: {output: [a1, a2, b1, a3, joined]}

  - name: branches share the session store, unless it is fresh
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: session.flag, body: each.continue, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Shared}, {flowName: App-Private, session: fresh}], next: done}
          done: {type: end, return: "{{ result }}"}
          shared: {type: start, label: Shared, next: look}
          look: {type: assignment, pairs: {seen: $<session.flag>, list: [1]}, next: write}
          write: {type: loop, readFrom: dictionary.list, setTo: session.shared, body: write.continue}
          private: {type: start, label: Private, next: peek}
          peek: {type: assignment, pairs: {seen: $<session.flag>, list: [2]}, next: hide}
          hide: {type: loop, readFrom: dictionary.list, setTo: session.private, body: hide.continue, next: own}
          own: {type: assignment, pairs: {own: $<session.private>}}
    input: {items: [up]}
    expect:
      session: {flag: up, shared: 1}
      result: [{seen: up, list: [1]}, {seen: null, list: [2], own: 2}]

  - name: each branch has a new session id under the parent's
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Ids}, {flowName: App-Ids}], next: done}
          done:
            type: end
            return:
              root: ["{{ sys.sessionId }}", "{{ sys.parentSessionId }}"]
              parents: ["{{ result[0].parent }}", "{{ result[1].parent }}"]
              distinct: "{{ sys.sessionId != result[0].id != result[1].id != sys.sessionId }}"
          ids: {type: start, label: Ids, next: set}
          set: {type: assignment, pairs: {id: "{{ sys.sessionId }}", parent: "{{ sys.parentSessionId }}"}}
    expect: {result: {root: [session-1, null], parents: [session-1, session-1], distinct: true}}

  - name: a branch has its own transcript and no call context
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Chat}], assignTo: dictionary.all, next: after}
          after: {type: agent, prompts: [{role: user, content: Three}]}
          chat: {type: start, label: Chat, next: first}
          first: {type: agent, prompts: [{role: user, content: One}], next: second}
          second: {type: agent, prompts: [{role: user, content: Two}]}
    message: Hi
    mocks: {first: {result: A}, second: {result: B}, after: {result: C}}
    expect:
      dictionary: {all: [{}]}
      output: [C]
      requests:
        - payload: {messages: [{role: user, content: One}]}
        - payload: {messages: [{role: user, content: One}, {role: assistant, content: A}, {role: user, content: Two}]}
        - payload: {sessionId: session-1, messages: [{role: user, content: Hi}, {role: user, content: Three}]}

  - name: a branch can set the call context itself
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Chat}], assignTo: dictionary.all}
          chat: {type: start, label: Chat, next: set}
          set: {type: assignment, pairs: {__callContext: tool}, next: reply}
          reply: {type: agent, prompts: [{role: user, content: One}], next: clear}
          clear: {type: assignment, pairs: {__callContext: null}}
    mocks: {reply: {result: A}}
    expect: {dictionary: {all: [{__callContext: null, result: A}]}}

  - name: one failure cancels the others and writes nothing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan:
            type: parallel
            branches: [{flowName: App-Slow}, {flowName: App-Broken}, {flowName: App-Slow}]
            maxConcurrency: 2
            assignTo: dictionary.all
            onError: handle
          handle: {type: tool, name: report, args: {text: "{{ exc.type }} at {{ exc.flow }}/{{ exc.node }}"}}
          slow: {type: start, label: Slow, next: wait}
          wait: {type: tool, name: wait, next: tell}
          tell: {type: say, text: finished}
          broken: {type: start, label: Broken, next: call}
          call: {type: tool, name: break}
    mocks: {wait: {result: 0, delayMs: 100}, call: {error: broken, delayMs: 10}, handle: {result: 0, delayMs: 500}}
    expect:
      dictionary: {}
      output: []
      requests:
        - {node: wait, cancelled: true}
        - {node: call, cancelled: false}
        - {node: handle, atMs: 10, payload: {args: {text: ToolError at App-Broken/call}}}

  - name: collect lets all finish and notes each error
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Broken}, {flowName: App-Fine}], onBranchError: collect, assignTo: dictionary.all}
          broken: {type: start, label: Broken, next: set}
          set: {type: assignment, pairs: {began: true}, next: stop}
          stop: {type: fail, message: broken}
          fine: {type: start, label: Fine, next: finish}
          finish: {type: assignment, pairs: {ok: true}}
    expect:
      dictionary:
        all:
          - {began: true, error: {type: Failure, message: broken, flow: App-Broken, node: stop, details: {}}}
          - {ok: true}

  - name: an error handled in its branch is no failure, and a branch may jump
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: App-Risky}], assignTo: dictionary.all}
          risky: {type: start, label: Risky, next: stop, onError: jump}
          stop: {type: fail, message: broken}
          jump: {type: jumpFlow, flowName: App-Mend}
          mend: {type: start, label: Mend, next: set}
          set: {type: assignment, pairs: {mended: true}}
    expect: {dictionary: {all: [{mended: true}]}}

  - name: terminate in a branch ends the run with the root's dictionary
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: outer}], next: fan}
          fan: {type: parallel, branches: [{flowName: App-Slow}, {flowName: App-Stop}], assignTo: dictionary.all, next: tell}
          tell: {type: say, text: joined}
          slow: {type: start, label: Slow, next: wait}
          wait: {type: tool, name: wait}
          stop: {type: start, label: Stop, next: set}
          set: {type: assignment, pairs: {inner: true}, next: quick}
          quick: {type: tool, name: wait, next: halt}
          halt: {type: end, terminate: true, return: halted}
    input: {outer: true}
    mocks: {wait: {result: 0, delayMs: 100}, quick: {result: 0, delayMs: 1}}
    expect:
      status: done
      result: halted
      dictionary: {outer: true}
      output: []
      requests: [{node: wait, cancelled: true}, {node: quick, cancelled: false}]
