cases:
  - name: the last duplicate entry, a repeated key, quoting, a loop over an object, a flat key and stand-ins
    message: Hello
    mocks: {concierge: {result: Welcome.}}
    expect:
      output: [Welcome.]
      dictionary: {signed: last, n: "2", was: "1", word: gold, shape: {size: 36}, last.answer: Welcome., handedOver: "no"}
