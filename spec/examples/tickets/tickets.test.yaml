cases:
  - name: the short prompt gives a queue and a reply
    entry: Short-Main
    input: {text: I was charged twice.}
    mocks:
      Short.sort: {result: {queue: billing, reply: We will refund it.}}
    expect:
      findings: []
      result: {queue: billing, reply: We will refund it.}

  - name: a queue that does not exist fails the run
    entry: Detailed-Main
    input: {text: Do you have an office in Lisbon?}
    mocks:
      Detailed.sort: {result: {queue: sales, reply: Yes.}}
    expect:
      error: {$contains: {type: ValidationError}}
