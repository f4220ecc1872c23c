cases:
  - name: a coupon lowers the price
    input: {basket: [{sku: tea, unitPrice: 30, quantity: 2}], customer: {email: a@x.example, country: DE}, coupon: WELCOME}
    mocks: {charge: {result: ok}}
    expect: {output: [You paid 54 EUR and saved 6 EUR. It comes by van.]}
  - name: the card is declined
    input: {basket: [{sku: tea, unitPrice: 20}], customer: {email: a@x.example, country: NO, tier: gold}}
    mocks: {charge: {error: declined}}
    expect: {output: [We could not charge a@x.example for this order.], dictionary: {$contains: {total: 31}}}
