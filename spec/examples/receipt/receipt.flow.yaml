flow: Receipt
description: Reads a photo or PDF of a receipt into checked data.
nodes:
  start: {type: start, label: Main, next: attached}
  attached: {type: condition, expression: "{{ len(sys.files) > 0 }}", onTrue: read, onFalse: missing}
  missing: {type: fail, message: Attach a photo or a PDF of the receipt.}
  read:
    type: agent
    model: claude-haiku-4-5
    history: false
    prompts: [{role: user, content: Read this receipt., attach: "{{ sys.files }}"}]
    extract:
      - {name: shop, dataType: string, isRequired: true, minLength: 1}
      - {name: day, dataType: string, isRequired: true, pattern: '^\d{4}-\d{2}-\d{2}$'}
      - {name: total, dataType: number, isRequired: true, minimum: 0}
      - name: items
        dataType: array
        isRequired: true
        minItems: 1
        item:
          dataType: object
          properties:
            - {name: name, dataType: string, isRequired: true}
            - {name: quantity, dataType: integer, isRequired: true, minimum: 1}
            - {name: amount, dataType: number, isRequired: true, description: The price of the whole line.}
    retry: {attempts: 3} # the model is told which value was wrong
    next: done
  done:
    type: end
    return:
      shop: "{ shop }"
      day: "{ day }"
      total: "{ total }"
      items: "{ items }"
      addsUp: "{ abs(sum(item.amount for item in items) - total) < 0.005 }"
