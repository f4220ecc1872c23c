input: {phone: "555"}
mocks:
  lookUp: {result: {owner: Ann, pin: "1234", cents: 10000, premium: false}}
  askPin: [{result: "1111"}, {result: "1234"}]
  send: {result: ok}
cases:
  - name: the second PIN is right
    mocks: {details: {result: {payee: Bo, amount: 20, speed: instant}}}
    expect: {output: ["We paid Bo, and you have 79.5 EUR left."]}
  - name: the amount is too large
    mocks: {details: {result: {payee: Bo, amount: 200}}}
    expect: {output: [You do not have enough money.]}
  - name: two wrong PINs lock the account
    mocks: {askPin: {result: "0000"}}
    expect: {output: [Your access by phone is locked after 2 attempts.]}
