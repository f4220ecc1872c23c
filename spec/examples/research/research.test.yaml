message: How do green and black tea differ?
mocks:
  plan: {result: {questions: ["Green?", "Black?"]}}
  write: {result: They differ in oxidation.}
cases:
  - name: the parts are researched side by side, and only the final answer is output
    mocks:
      search:
        - {match: "Green?", toolCalls: [{name: web/search, args: {query: green}}]}
        - {match: "Black?", toolCalls: [{name: web/search, args: {query: black}}]}
        - {match: "Green?", result: Heated.}
        - {match: "Black?", result: Oxidised.}
      web/search: {result: A page., delayMs: 500}
    expect:
      findings: []
      output: [They differ in oxidation.]
      requests:
        $contains:
          - $contains: {node: write, atMs: 500}
      dictionary:
        parts: [$contains: {notes: Heated.}, $contains: {notes: Oxidised.}]

  - name: a part that fails does not lose the others
    mocks:
      search: [{match: "Green?", result: Heated.}, {match: "Black?", error: overloaded}]
      write: {match: "Green? Heated.\nBlack? Nothing was found.", result: Green tea is heated.}
    expect:
      output: [Green tea is heated.]

  - name: a plan with too many parts is asked for again
    mocks:
      plan: [{result: {questions: [a, b, c, d, e, f]}}, {result: {questions: [a]}}]
      search: {result: A note.}
    expect:
      requests: [{node: plan}, {node: plan, attempt: 2}, {node: search}, {node: write}]
