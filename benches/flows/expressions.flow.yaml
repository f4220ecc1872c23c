flow: Expressions
description: Works out an invoice and writes it up.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: customer, dataType: object, isRequired: true}
      - {name: lines, dataType: array, isRequired: true}
      - {name: tags, dataType: string, isRequired: true}
    next: add
  add:
    type: var
    set:
      amounts: "{ [line.cents * line.count for line in dictionary.lines] }"
      subtotal: "{ sum(amounts) }"
      discount: "{ min(subtotal * 15 // 100, 20000) if subtotal > 100000 else 0 }"
      total: "{ (subtotal - discount) * 119 // 100 }"
    next: describe
  describe:
    type: var
    set:
      rows: "{ [f'{line.count} x {line.name}: {amount / 100:.2f}' for line, amount in zip(dictionary.lines, amounts)] }"
      domain: "{ dictionary.customer.email.split('@')[1].lower() }"
    next: done
  done:
    type: end
    return:
      total: "{ total }"
      largest: "{ max(amounts) }"
      bulk: "{ [line.sku.upper() for line in dictionary.lines if line.count >= 5 and not line.sku.startswith('gift')] }"
      counts: "{ {line.sku: line.count for line in dictionary.lines} }"
      tags: "{ sorted(tag.strip().replace(' ', '-') for tag in dictionary.tags.split(',')) }"
      review: "{ any(line.cents > 9500 for line in dictionary.lines) or domain.endswith('.test') }"
      subject: "{ f'Invoice for {dictionary.customer.name} ({domain}): {total / 100:.2f} EUR' }"
      text: "{ '; '.join(rows) }"
