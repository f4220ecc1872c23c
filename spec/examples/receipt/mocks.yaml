# Stands in for the model, so that the flow runs with no key.
read:
  result:
    shop: The Tea Shop
    day: "2026-03-09"
    total: 15.5
    items: [{name: Oolong, quantity: 2, amount: 12}, {name: Strainer, quantity: 1, amount: 3.5}]
