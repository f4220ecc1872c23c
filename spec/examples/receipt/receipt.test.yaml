attachments: [receipt.png]
cases:
  - name: the model gets the image, and its answer becomes data
    mocks:
      read: &good {result: {shop: The Tea Shop, day: "2026-03-09", total: 12, items: [{name: Oolong, quantity: 2, amount: 12}]}}
    expect:
      findings: []
      requests:
        - payload: {messages: [$contains: {files: [$contains: {name: receipt.png, mediaType: image/png}]}]}
      result: {shop: The Tea Shop, day: "2026-03-09", total: 12, items: [{name: Oolong, quantity: 2, amount: 12}], addsUp: true}

  - name: a day in another form is asked for again
    mocks:
      read:
        - result: {shop: The Tea Shop, day: 9 March, total: 12, items: [{name: Oolong, quantity: 2, amount: 12}]}
        - *good
    expect:
      requests: [{attempt: 1}, {attempt: 2}]
      result: {$contains: {day: "2026-03-09"}}

  - name: a total that does not match the items is marked
    mocks:
      read: {result: {shop: The Tea Shop, day: "2026-03-09", total: 21, items: [{name: Oolong, quantity: 2, amount: 12}]}}
    expect:
      result: {$contains: {addsUp: false}}

  - name: no model is called without a file
    attachments: []
    expect:
      error: {message: Attach a photo or a PDF of the receipt.}
      requests: []
