flow: Loop
description: Notes each large order from a gold customer.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: orders, dataType: array}
    next: each
  each:
    type: loop
    readFrom: dictionary.orders
    setTo: dictionary.current
    body: isLarge
    next: done
  isLarge:
    type: condition
    expression: ${dictionary.current.amount} > 600 && ${dictionary.current.customer.tier} === "gold"
    onTrue: note
    onFalse: each.continue
  note:
    type: assignment
    pairs:
      note: Order ${dictionary.current.id} is worth ${dictionary.current.amount}
    next: each.continue
  done: {type: end}
