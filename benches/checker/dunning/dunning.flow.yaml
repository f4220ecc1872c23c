flow: Dunning
description: Sends reminders for overdue invoices. It is written with placeholders, as a visual builder would export it.
nodes:
  start:
    type: start
    label: Main
    input:
      - {name: company, dataType: string, isRequired: true}
      - {name: graceDays, dataType: number}
      - {name: tone, dataType: string, enumValues: [friendly, formal], defaultValue: friendly}
    next: fetch
  fetch:
    type: http
    url: https://ledger.example/invoices
    query:
      company: ${dictionary.company}
    next: keep
    onError: unavailable
  keep:
    type: assignment
    pairs:
      invoices: "{{ result.invoices }}"
      sentCount: 0
      greeting: Hi
      fee: 0
    next: sender
  sender:
    type: var
    set:
      session.mail.sender: accounts@${dictionary.company}.example
    next: isFormal
  isFormal:
    type: condition
    expression: ${dictionary.tone} === "formal"
    onTrue: formal
    onFalse: eachInvoice
  formal:
    type: assignment
    pairs:
      greeting: Dear
    next: eachInvoice
  eachInvoice:
    type: loop
    readFrom: dictionary.invoices
    setTo: dictionary.invoice
    body: clear
    next: summary
  clear:
    type: assignment
    pairs:
      fee: 0
      warning: ""
    next: lateness
  lateness:
    type: switch
    cases:
      - when: ${dictionary.invoice.daysLate} <= (${dictionary.graceDays} ?? 5)
        next: eachInvoice.continue
      - when: ${dictionary.invoice.reminders} === 2
        next: lastWarning
    next: send
  lastWarning:
    type: assignment
    pairs:
      fee: 15
      warning: This is our last reminder.
    next: send
  send:
    type: tool
    name: send_mail
    args:
      from: ${session.mail.sender}
      to: ${dictionary.invoice.email}
      subject: Invoice ${dictionary.invoice.number} is overdue
      body: |-
        ${dictionary.greeting} ${dictionary.invoice.customer},
        please pay ${dictionary.invoice.amount} EUR and a fee of ${dictionary.fee} EUR. ${dictionary.warning}
    next: count
    onError: eachInvoice.continue
  count:
    type: assignment
    pairs:
      sentCount: "{{ dictionary.sentCount + 1 }}"
    next: eachInvoice.continue
  summary:
    type: say
    text: We sent ${dictionary.sentCount} reminders from ${session.mail.sender} today.
  unavailable:
    type: fail
    message: The ledger of ${dictionary.company} did not answer ({{ exc.message }}).
