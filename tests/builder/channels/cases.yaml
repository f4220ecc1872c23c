entry: Project-Start
cases:
  - name: each clone's agent answers its own trigger, in whatever order the answers come
    message: one|two|three
    mocks:
      translator: [{result: un, match: one, delayMs: 30}, {result: deux, match: two, delayMs: 10}, {result: trois, match: three}]
      clerk: {result: Done., match: "Present: un deux trois"}
    expect:
      findings: []
      output: [Done.]
      dictionary: {lines: [{line: one}, {line: two}, {line: three}], text: un deux trois, left: [0, 1]}

  - name: a failed call stores its error, and a clone deletes only its own response
    message: one|two
    mocks: {translator: [{error: busy, match: one, delayMs: 30}, {result: deux, match: two}], clerk: {result: Done.}}
    expect:
      dictionary: {$contains: {lines: [{line: one, failure: busy}, {line: two}], text: "? deux"}}

  - name: the functions of system/agent, and a session that hides the store
    entry: Probe-Start
    message: Hello
    mocks: {reader: {result: Read., match: "Begin.\n\nMine."}, idler: {result: Idle.}}
    expect:
      requests: {$contains: [{node: idler, payload: {messages: [{role: system, content: Wait.}, {role: user, content: Begin.}]}}]}
      dictionary:
        writer: {seesOwnWrite: r2, consumesOwnWrites: 0, sessionSize: 1}
        reader:
          fields: agentChat agentID prompt requestID role sessionID timestamp
          byIds: Read.
          byOtherRequest: null
          offRoot: 0
          side: [No trigger., "Newer, but another's."]
          filtered: 1
          afterConsuming: 0
          deleted: [1, 0, 1]
          message: [Hello, true, null]
          errors: [TypeError, TypeError]

  - name: an agent without a trigger for its own session takes the newest
    entry: Probe-Start
    message: Hello
    input: {wakeIdler: true}
    mocks: {reader: {result: Read.}, idler: {result: Awake., match: "Begin.\n\nWake up."}}
    expect: {requests: {$contains: [{node: idler, payload: {messages: {$contains: [{role: user, content: "Begin.\n\nWake up."}]}}}]}}
