flow: Orders
description: Prices every order in a clone of its own, then reports on them in turn.
nodes:
  main:
    type: start
    label: Main
    input: [{name: orders, dataType: array, isRequired: true}]
    next: priceAll
  priceAll:
    type: parallelContext
    flowName: Orders-Price
    contextCollection: dictionary.orders
    next: reset
  reset:
    type: assignment
    pairs: {revenue: 0}
    next: eachOrder
  eachOrder:
    type: loop
    readFrom: dictionary.orders
    setTo: dictionary.order
    body: report
    next: done
  report:
    type: say
    text: ${dictionary.order.customer} pays ${dictionary.order.total} EUR.
    next: add
  add:
    type: assignment
    pairs:
      revenue: "{{ dictionary.revenue + dictionary.order.total }}"
    next: eachOrder.continue
  done:
    type: end
    return: ${dictionary.revenue}

  # A clone's dictionary is one order. What it sets there comes back in the order's place.
  price:
    type: start
    label: Price
    input: [{name: quantity, dataType: number, isRequired: true}, {name: unitPrice, dataType: number, isRequired: true}]
    next: multiply
  multiply:
    type: assignment
    pairs:
      total: "{{ dictionary.quantity * dictionary.unitPrice }}"
    next: isSmall
  isSmall:
    type: condition
    expression: ${dictionary.total} < 50
    onTrue: addShipping
  addShipping:
    type: assignment
    pairs:
      total: "{{ dictionary.total + 5 }}"
