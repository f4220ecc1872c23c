flow: Clones
description: Scores each account in a clone of its own, which only computes.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: accounts, dataType: array}
    next: spread
  spread:
    type: parallelContext
    flowName: Clones-Score
    contextCollection: dictionary.accounts
    next: done
  done: {type: end, return: "{ [account.verdict for account in result] }"}

  score:
    type: start
    label: Score
    next: begin
  begin:
    type: var
    set: {points: 0}
    next: each
  each:
    type: for
    each: order
    in: "{ dictionary.orders }"
    body: counts
    next: judge
  counts:
    type: condition
    expression: "{{ order.status == 'paid' and order.amount > 100 }}"
    onTrue: add
    onFalse: each.continue
  add:
    type: var
    set: {points: "{ points + order.amount // 10 }"}
    next: each.continue
  judge:
    type: assignment
    pairs:
      verdict: Account ${dictionary.id} has {{ points }} points
