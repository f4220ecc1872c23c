input: {request: {city: Oslo, nights: 2}}
mocks:
  findFlights: {result: {offers: [{carrier: Blue, cost: 140}, {carrier: Red, cost: 100}]}}
  findHotel: {result: {name: Fjord, nightly: 50}}
  rates: {result: {factor: 1}}
cases:
  - name: the cheapest flight is offered
    expect: {output: [Fly with Red and stay at Fjord for 204 EUR in all.]}
  - name: the trip is over the budget
    input: {request: {city: Oslo, nights: 2}, budget: 200}
    expect: {output: [The trip to Oslo is 4 over your budget.]}
  - name: a search fails
    mocks: {findHotel: {error: full}}
    expect: {output: [{$contains: Nothing was found}]}
