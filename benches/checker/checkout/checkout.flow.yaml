flow: Checkout
description: Prices a basket with scripts that are kept in files, and charges the customer.
nodes:
  main:
    type: start
    label: Main
    input:
      - name: basket
        dataType: array
        isRequired: true
        item:
          dataType: object
          properties:
            - {name: sku, dataType: string, isRequired: true}
            - {name: unitPrice, dataType: number, isRequired: true}
            - {name: quantity, dataType: integer, defaultValue: 1}
      - name: customer
        dataType: object
        isRequired: true
        properties:
          - {name: email, dataType: string, isRequired: true}
          - {name: country, dataType: string, isRequired: true}
          - {name: tier, dataType: string, enumValues: [basic, gold], defaultValue: basic}
      - {name: coupon, dataType: string}
    next: price
  price:
    type: script
    file: scripts/price.js
    pairs:
      couponCode: ${dictionary.coupon}
      isGold: "{{ dictionary.customer.tier == 'gold' }}"
    next: shipping
  shipping:
    type: script
    file: scripts/shipping.js
    pairs:
      freeFrom: 50
    next: sum
  sum:
    type: assignment
    pairs:
      carrier: "{{ result.carrier }}"
      total: "{{ dictionary.subtotal - dictionary.discount + result.postage }}"
    next: isFree
  isFree:
    type: condition
    expression: ${dictionary.total} === 0
    onTrue: confirm
    onFalse: charge
  charge:
    type: tool
    name: charge_card
    args:
      email: ${dictionary.customer.email}
      amount: ${dictionary.total}
    next: confirm
    onError: declined
  confirm:
    type: say
    text: You paid ${dictionary.total} EUR and saved ${dictionary.discount} EUR. It comes by ${dictionary.carrier}.
  declined:
    type: say
    text: We could not charge ${dictionary.customer.email} for this order.
