flow: Shop
description: Quotes a price, which a tool of the embedding program looks up.
nodes:
  start:
    type: start
    label: Quote
    input: [{name: sku, dataType: string}]
    next: price
  price:
    type: tool
    name: look_up_price
    args:
      sku: ${dictionary.sku}
    next: quote
    onError: sorry
  quote: {type: end, return: "${dictionary.sku} costs {{ result }} EUR"}
  sorry: {type: end, return: "Sorry: {{ exc.message }}"}
