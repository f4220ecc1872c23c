cases:
  - name: only orders below 50 pay for shipping
    input:
      orders:
        - {customer: Ann, quantity: 2, unitPrice: 12}
        - {customer: Bo, quantity: 4, unitPrice: 12.5}
    expect:
      findings: []
      output: [Ann pays 29 EUR., Bo pays 50 EUR.]
      result: 79

  - name: no orders bring no revenue
    input: {orders: []}
    expect: {result: 0, output: []}

  - name: an order without a price stops the run
    input: {orders: [{customer: Ann, quantity: 2}]}
    expect:
      error: {type: ValidationError, flow: Orders-Price, message: {$contains: unitPrice}}
      output: []
