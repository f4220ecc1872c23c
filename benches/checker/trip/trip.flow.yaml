flow: Trip
description: Looks for a flight and a hotel side by side, and prices the trip in the traveller's currency.
nodes:
  main:
    type: start
    label: Main
    input:
      - name: request
        dataType: object
        isRequired: true
        properties:
          - {name: city, dataType: string, isRequired: true}
          - {name: nights, dataType: integer, isRequired: true}
          - {name: cabin, dataType: string, enumValues: [economy, business], defaultValue: economy}
      - {name: currency, dataType: string, defaultValue: EUR}
      - {name: budget, dataType: number}
    next: search
  search:
    type: parallel
    branches:
      - {flowName: Search-Flights, useParentDictionary: true, dictionaryKey: request}
      - {flowName: Search-Hotels, useParentDictionary: true, dictionaryKey: request}
    assignTo: dictionary.found
    next: combine
    onError: soldOut
  combine:
    type: var
    set:
      flight: "{ dictionary.found[0].flight }"
      hotel: "{ dictionary.found[1].hotel }"
    next: convert
  convert:
    type: runFlow
    flowName: Trip-Convert
    args:
      amount: "{ flight.fare + hotel.rate * dictionary.request.nights }"
      target: "{ dictionary.currency }"
    next: keep
  keep: {type: var, set: {price: "{ result }"}, next: limited}
  limited: {type: condition, expression: "{{ 'budget' in dictionary }}", onTrue: affordable, onFalse: offer}
  affordable: {type: condition, expression: "{{ price.value <= dictionary.budget }}", onTrue: offer, onFalse: tooDear}
  offer:
    type: say
    text: Fly with {{ flight.airline }} and stay at {{ hotel.title }} for {{ price.label }} in all.
  tooDear:
    type: say
    text: The trip to ${dictionary.request.city} is {{ price.value - dictionary.budget }} over your budget.
  soldOut: {type: say, text: "Nothing was found: {{ exc.message }}"}

  conversion:
    type: start
    label: Convert
    params:
      - {name: amount, dataType: number, isRequired: true}
      - {name: target, dataType: string, isRequired: true}
      - {name: margin, dataType: number, defaultValue: 0.02}
    next: rates
  rates:
    type: http
    url: https://rates.example/latest/{{ target.lower() }}
    extract: [{name: factor, dataType: number, isRequired: true}]
    static: [{name: converted, value: "{{ round(amount * factor * (1 + margin)) }}"}]
    next: quoted
  quoted: {type: end, return: {value: "{ converted }", label: "{{ converted }} {{ target }}"}}
