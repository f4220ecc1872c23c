description: The dictionary and the session.
cases:
  - name: both stores start empty and the engine adds no ids
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done: {type: end, return: [$<session.userEmail>, $<session.sessionId>, $<session.runId>, $<dictionary.sessionId>]}
    message: Hello
    expect: {result: [null, null, null, null], dictionary: {}, session: {}}

  - name: neither store outlives its run
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: show}
          show: {type: say, text: "[$<dictionary.item>$<session.item>]", next: set}
          set: {type: assignment, pairs: {item: 1, items: [2]}, next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: session.item, body: each.continue}
    turns:
      - expect: {output: ["[]"], session: {item: 2}}
      - expect: {output: ["[]"]}

  - name: a session key with dots is one key
    files: &flow1
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: session.user.name, body: each.continue, next: done}
          done: {type: end, return: ["${session.user.name}", "${session.user}"]}
    input: {items: [Ann]}
    expect: {result: [Ann, null], session: {user.name: Ann}}

  - name: the session takes numbers, booleans and null
    files: *flow1
    input: {items: [1.5, true, null]}
    expect: {session: {user.name: null}}

  - name: the session refuses an array
    files: *flow1
    input: {items: [kept, [1]]}
    expect: {error: {type: TypeError, node: each}, session: {user.name: kept}}

  - name: the session refuses an object
    files: *flow1
    input: {items: [{a: 1}]}
    expect: {error: {type: TypeError, node: each}, session: {}}

  - name: called and jumped-to flows see the same session
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items}], next: each}
          each: {type: loop, readFrom: dictionary.items, setTo: session.id, body: each.continue, next: call}
          call: {type: runFlow, flowName: App-Called}
          called: {type: start, label: Called, next: first}
          first: {type: say, text: called $<session.id>, next: jump}
          jump: {type: jumpFlow, flowName: App-Target}
          target: {type: start, label: Target, next: second}
          second: {type: say, text: jumped $<session.id>}
    input: {items: [7]}
    expect: {output: [called 7, jumped 7]}

  - name: no placeholder reaches the transcript
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: Hi, next: done}
          done: {type: end, return: ["${conversation.turns}", "${transcript}", "${agent.prompts}"]}
    message: Hello
    expect: {result: [null, null, null], dictionary: {}, session: {}}
