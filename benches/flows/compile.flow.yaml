# One file of the generated project. Each copy gets its own number for NNN, and calls two others for LEFT and RIGHT.
flow: DeskNNN
description: Sorts a request, looks up the order behind it, and hands it on.
variables:
  - {name: limit, dataType: number, defaultValue: NNN}
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: user, dataType: object}
      - {name: orders, dataType: array}
    next: begin
  begin:
    type: assignment
    pairs:
      deskNNN: open
      greeting: Hello ${dictionary.user.name}, this is desk NNN
      totalNNN: 0
    next: classify
  classify:
    type: agent
    provider: openai
    model: gpt-4.1-mini
    temperature: 0
    prompts:
      - role: system
        content: |-
          You sort requests for desk NNN of a shop. The customer is on the ${dictionary.user.plan} plan.
          Say what the request is about, and whether it can wait until tomorrow.
      - role: user
        content: ${dictionary.greeting}
    extract:
      - {name: topic, dataType: string, isRequired: true, enumValues: [billing, delivery, other]}
      - {name: urgent, dataType: boolean, defaultValue: false}
    retry: {attempts: 2}
    next: route
    onError: apologise
  route:
    type: switch
    cases:
      - {when: "{{ topic == 'billing' }}", next: each}
      - {when: "{{ topic == 'delivery' and urgent }}", next: track}
    next: isKnown

  each:
    type: loop
    readFrom: dictionary.orders
    setTo: dictionary.order
    body: isOpen
    next: isOver
  isOpen:
    type: condition
    expression: ${dictionary.order.amount} > NNN && ${dictionary.order.status} === "open"
    onTrue: add
    onFalse: each.continue
  add:
    type: var
    set:
      dictionary.totalNNN: "{ dictionary.totalNNN + dictionary.order.amount }"
    next: each.continue
  isOver:
    type: condition
    expression: ${dictionary.totalNNN} > {{ limit }}
    onTrue: confirm
    onFalse: refund
  confirm:
    type: ask
    prompt: Shall we refund ${dictionary.totalNNN} EUR?
    extract:
      - {name: agreed, dataType: boolean, isRequired: true}
    next: isAgreed
  isAgreed:
    type: condition
    expression: "{{ agreed }}"
    onTrue: refund
    onFalse: handOn
  refund:
    type: tool
    name: refund
    args: {user: "${dictionary.user.id}", amount: "${dictionary.totalNNN}"}
    next: refunded
    onError: apologise
  refunded:
    type: say
    text: We have sent ${dictionary.totalNNN} EUR back to you, ${dictionary.user.name}.
    next: note

  track:
    type: http
    method: GET
    url: https://example.com/desks/NNN/parcels/${dictionary.user.id}
    timeoutMs: 5000
    next: summarise
    onError: apologise
  summarise:
    type: var
    set:
      late: "{ [parcel.id for parcel in result if parcel.days > 3] }"
    next: report
  report:
    type: say
    text: Of your parcels, {{ len(late) }} are late.
    next: note

  isKnown:
    type: condition
    expression: ${dictionary.user.tier} !== "free" || ${dictionary.user.age} >= 65
    onTrue: mark
    onFalse: handOver
  mark:
    type: assignment
    pairs:
      priorityNNN: high
      reasonNNN: A ${dictionary.user.tier} customer from ${dictionary.user.country}
    next: handOn
  handOn:
    type: runFlow
    flowName: LEFT
    next: note
  handOver:
    type: runFlow
    flowName: RIGHT
    next: note
  apologise:
    type: say
    text: Sorry, desk NNN could not help ({{ exc.type }}).
    next: done
  note:
    type: assignment
    pairs:
      deskNNN: closed
    next: done
  done:
    type: end
    return: ${dictionary.deskNNN}

  close:
    type: start
    label: Close
    next: closing
  closing:
    type: var
    set:
      session.closedBy: DeskNNN
    next: closed
  closed: {type: end}
