input:
  documents:
    - {title: Sales, text: Sales rose 12% in March.}
    - {title: Support, text: Support closed 840 tickets.}
mocks:
  reduce: {result: A good month.}
cases:
  - name: summaries keep the order of the documents, whichever comes first
    mocks:
      summarise:
        - {match: rose, result: Up 12%., delayMs: 900}
        - {match: tickets, result: 840 closed., delayMs: 200}
    expect:
      findings: []
      result: {digest: A good month., skipped: []}
      requests:
        - {node: summarise, atMs: 0}
        - {node: summarise, atMs: 0}
        - node: reduce
          atMs: 900
          payload:
            messages: [{role: user, content: {$contains: "Sales: Up 12%.\nSupport: 840 closed."}}]

  - name: a document that keeps failing is skipped
    mocks:
      summarise:
        - {match: rose, error: overloaded}
        - {match: tickets, result: 840 closed.}
    expect:
      result: {digest: A good month., skipped: [Sales]}

  - name: when merging fails the summaries stand in for the digest
    mocks:
      summarise: [{match: rose, result: Up 12%.}, {match: tickets, result: 840 closed.}]
      reduce: {error: overloaded}
    expect:
      result: {digest: "Sales: Up 12%. Support: 840 closed.", skipped: []}

  - name: with no summaries there is nothing to merge
    mocks:
      summarise: {error: overloaded}
    expect:
      error: {type: Failure, message: None of the 2 documents could be summarised.}

  - name: a document without text is refused before the model is called
    input: {documents: [{title: Sales}]}
    expect:
      error: {type: ValidationError, message: {$contains: "documents[0].text"}}
      requests: []
