message: Every upload fails and my team cannot work.
cases:
  - name: a blocked pro customer is urgent
    vars: {plan: pro}
    mocks:
      classify: {result: {topic: bug, blocked: true}}
    expect:
      findings: []
      output: [Our technical team will answer within 2 hours.]
      result:
        queue: technical
        urgent: true
        note: null
        opened: "2026-03-09"
        text: Every upload fails and my team cannot work.

  - name: the free plan waits its turn
    mocks:
      classify: {result: {topic: bug, blocked: true}}
    expect:
      output: [Our technical team will answer within 8 hours.]
      result: {$contains: {urgent: false}}

  - name: a topic outside the enum is asked for again
    message: I was charged twice in March.
    mocks:
      classify: [{result: {topic: refund}}, {result: {topic: billing}}]
    expect:
      requests: [{node: classify, attempt: 1}, {node: classify, attempt: 2}]
      output: [Our billing team will answer within 24 hours.]

  - name: any other message goes to the general queue
    message: Do you have an office in Lisbon?
    mocks:
      classify: {result: {topic: other}}
    expect:
      result: {$contains: {queue: general, note: null}}

  - name: a ticket is opened even when the model is down
    mocks:
      classify: {error: overloaded}
    expect:
      output: [Our general team will answer within 48 hours.]
      result: {$contains: {queue: general, note: "Not sorted: ModelError"}}

  - name: an unknown plan stops the run before the model is called
    vars: {plan: gold}
    expect:
      error: {type: ValidationError, message: {$contains: plan}}
      requests: []
