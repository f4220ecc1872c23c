message: A bakery
mocks:
  drafter: [{result: Bread.}, {result: Rise with us., match: "Feedback: dull"}]
  deliver: [{result: Try Bread., match: Bread.}, {result: Try Rise with us., match: Rise with us.}]
cases:
  - name: feedback leads to a second draft
    mocks:
      judge:
        - result: '{"pass": false, "notes": {"why": "dull"}}'
        - result: '{"pass": true, "notes": {"why": "warm"}}'
    expect: {findings: [maybe-unset], output: [Try Rise with us.], dictionary: {$contains: {round: 2, passed: true}}}

  - name: three rounds are the most
    mocks: {judge: {result: '{"pass": false, "notes": {"why": "dull"}}'}}
    expect: {dictionary: {$contains: {round: 3, passed: false}}}

  - name: a failed script writes nothing
    mocks: {judge: {result: no JSON}}
    expect: {output: [Try Bread.], dictionary: {$contains: {round: 0}}}
