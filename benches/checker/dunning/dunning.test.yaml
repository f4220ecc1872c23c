input: {company: acme, tone: formal}
cases:
  - name: only a third reminder has a fee
    mocks:
      fetch:
        result:
          invoices:
            - {number: 1, customer: Ann, email: a@x.example, amount: 10, daysLate: 40, reminders: 2}
            - {number: 2, customer: Bo, email: b@x.example, amount: 20, daysLate: 9, reminders: 0}
            - {number: 3, customer: Cy, email: c@x.example, amount: 30, daysLate: 2, reminders: 0}
      send: {result: ok}
    expect:
      output: [We sent 2 reminders from accounts@acme.example today.]
      requests:
        - {node: fetch}
        - {payload: {args: {$contains: {body: {$contains: [Dear Ann, fee of 15]}}}}}
        - {payload: {args: {$contains: {body: {$contains: [Dear Bo, fee of 0]}}}}}
  - name: the ledger is down
    mocks: {fetch: {error: down}}
    expect: {error: {type: Failure}}
