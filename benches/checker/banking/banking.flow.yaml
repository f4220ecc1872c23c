flow: Banking
description: Verifies a caller, and then makes a transfer. Scripts keep the caller's state in the session.
nodes:
  main:
    type: start
    label: Main
    input: [{name: phone, dataType: string, isRequired: true}]
    next: lookUp
  lookUp:
    type: tool
    name: find_account
    args: {phone: $<dictionary.phone>}
    next: signIn
  signIn:
    type: script
    file: scripts/sign-in.js
    pairs:
      account: "{{ result }}"
      channel: phone
    next: askPin
  askPin:
    type: ask
    prompt: Hello ${session.holder}, please enter your PIN.
    extract: [{name: digits, dataType: string, isRequired: true}]
    next: verify
  verify:
    type: script
    file: scripts/verify.js
    pairs:
      entered: "{{ digits.strip() }}"
    writes: [verified]
    next: outcome
  outcome:
    type: switch
    cases:
      - {when: $<dictionary.verified>, next: details}
      - {when: $<session.failures> === 2, next: locked}
    next: askPin
  locked:
    type: say
    text: Your access by ${session.channel} is locked after ${session.failures} attempts.
  details:
    type: ask
    prompt: Whom do you want to pay, and how much?
    extract:
      - {name: payee, dataType: string, isRequired: true, jsonPath: $.payee}
      - {name: amount, dataType: number, isRequired: true, jsonPath: $.amount}
      - {name: speed, dataType: string, enumValues: [standard, instant], defaultValue: standard, jsonPath: $.speed}
    next: transfer
  transfer:
    type: runFlow
    flowName: Banking-Transfer
    args: {recipient: "{ payee }", cents: "{ round(amount * 100) + (50 if speed == 'instant' else 0) }"}
    next: receipt
    onError: refused
  receipt:
    type: say
    text: We paid {{ payee }}, and you have {{ result.remaining / 100 }} EUR left.
  refused: {type: say, text: "{{ exc.message }}"}

  pay:
    type: start
    label: Transfer
    params:
      - {name: recipient, dataType: string, isRequired: true}
      - {name: cents, dataType: integer, isRequired: true}
    next: covered
  covered: {type: condition, expression: "{{ cents <= dictionary.funds.balance + dictionary.funds.overdraft }}", onTrue: send, onFalse: short}
  short: {type: fail, message: You do not have enough money.}
  send: {type: tool, name: send_money, args: {to: "{ recipient }", cents: "{ cents }"}, next: sent}
  sent: {type: end, return: {remaining: "{ dictionary.funds.balance - cents }"}}
