flow: Expenses
description: Checks an expense claim line by line, and sends a large one to a manager.
const:
  limits: {meal: 40, hotel: 180, travel: 400}
  approvalFrom: 500
nodes:
  main:
    type: start
    label: Main
    input:
      - name: employee
        dataType: object
        isRequired: true
        properties:
          - {name: name, dataType: string, isRequired: true}
          - {name: manager, dataType: string}
      - name: items
        dataType: array
        isRequired: true
        item:
          dataType: object
          properties:
            - {name: category, dataType: string, isRequired: true, enumValues: [meal, hotel, travel]}
            - {name: amount, dataType: number, isRequired: true}
            - {name: nights, dataType: integer, defaultValue: 1}
            - {name: receipt, dataType: string}
      - {name: advance, dataType: number}
    next: begin
  begin:
    type: var
    set:
      total: 0
      remarks: []
    next: lines
  lines: {type: for, each: item, in: "{ dictionary.items }", body: fresh, next: settle}
  fresh:
    type: var
    set:
      remark: ""
      limit: "{ const.limits[item.category] * (item.nights if item.category == 'hotel' else 1) }"
    next: inspect
  inspect:
    type: switch
    cases:
      - {when: "{{ item.amount > limit }}", next: capped}
      - {when: "{{ item.get('receipt') and not item.receipt.endswith('.pdf') }}", next: badReceipt}
    next: add
  capped: {type: var, set: {remark: "{{ item.category }} is capped at {{ limit }}"}, next: add}
  badReceipt: {type: var, set: {remark: A receipt must be a PDF}, next: add}
  add:
    type: var
    set:
      total: "{ total + min(item.amount, limit) }"
      remarks: "{ remarks + [remark] if remark else remarks }"
    next: lines.continue
  settle:
    type: var
    set:
      payable: "{ round(total - dictionary.get('advance', 0), 2) }"
    next: large
  large: {type: condition, expression: "{{ payable >= const.approvalFrom }}", onTrue: approve, onFalse: pay}
  approve:
    type: ask
    to: manager
    prompt: May {{ dictionary.employee.name }} be paid {{ payable }} EUR for this claim?
    data: {manager: "{ dictionary.employee.get('manager', 'finance').lower() }"}
    extract: [{name: approved, dataType: boolean, isRequired: true}]
    next: decided
  decided: {type: condition, expression: "{{ approved }}", onTrue: pay, onFalse: refused}
  refused: {type: end, return: {paid: 0, remarks: "{ remarks }"}}
  pay: {type: end, return: {paid: "{ payable }", remarks: "{ remarks }"}}
