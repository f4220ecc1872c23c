mocks:
  reserve: [{result: {reference: T-101}}, {result: {reference: T-102}}]
cases:
  - name: a guest who books again is not asked for their name
    turns:
      - message: A table, please
        expect:
          findings: []
          pending: [{prompt: "What name should the table be under?"}]
      - message: Ann
        expect: {pending: [{prompt: "For how many, Ann?"}]}
      - message: "4"
      - message: dinner
        expect:
          output: ["Booked for 4 at 19:30. Your reference is T-101."]
          requests: [{node: reserve, payload: {args: {$contains: {name: Ann, people: 4, time: "19:30"}}}}]
      - message: And one for lunch
        expect: {pending: [{prompt: "For how many, Ann?"}]}
      - message: "2"
      - message: Lunch
        expect: {result: [T-101, T-102]}

  - name: a reply that is no number is asked for again, three times at most
    turns:
      - message: A table, please
      - message: Ann
      - message: a few
        expect: {pending: [{prompt: "Please give a number, such as 4."}]}
      - message: some
      - message: lots
        expect: {status: done, output: ["Sorry, I could not book that. Please call us."]}

  - name: a question is answered and the booking goes on
    mocks:
      question: {result: "Yes, dogs are welcome."}
    turns:
      - message: A table, please
      - message: Ann
      - message: Can I bring my dog?
        expect:
          output: ["Yes, dogs are welcome."]
          pending: [{prompt: "For how many, Ann?"}]

  - name: cancelling books nothing
    turns:
      - message: A table, please
      - message: Cancel
        expect: {status: done, output: ["No problem, nothing is booked."], requests: []}

  - name: a reservation that times out is tried again
    mocks:
      who: {result: Ann}
      party: {result: "4"}
      when: {result: dinner}
      reserve: [{result: {reference: late}, delayMs: 9000}, {result: {reference: T-101}}]
    expect:
      result: [T-101]
      requests:
        - {node: who}
        - {node: party}
        - {node: when}
        - {node: reserve, attempt: 1, cancelled: true}
        - {node: reserve, attempt: 2, atMs: 5000}

  - name: a full restaurant ends in an apology
    mocks:
      who: {result: Ann}
      party: {result: "40"}
      when: {result: lunch}
      reserve: {error: no table is free}
    expect:
      result: null
      output: ["Sorry, I could not book that. Please call us."]
