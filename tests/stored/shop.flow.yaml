# With its two neighbours, this uses most kinds of instruction, so that altered bytes reach most of the VM.
variables:
  - {name: limit, dataType: number, defaultValue: 2}
const: {unit: kg}
nodes:
  main:
    type: start
    label: Main
    input: [{name: note, dataType: string, defaultValue: none}]
    next: fill
  fill:
    type: var
    set:
      rows: "{ [{'n': n, 'tags': ['a']} for n in [1, 2, 3] if n != 0] }"
      totals: "{ {key: -value for key, value in [['a', 1], ['b', 2.5]]} }"
      dictionary.items: "{ rows + [7] }"
      dictionary.log: ""
      session.count: 0
      conv.seen: [1]
      agent.name: "{{ const.unit }} on {{ current_date }}"
    next: each
  each: {type: for, each: row, in: "{ rows }", body: add, next: walk}
  add:
    type: var
    set:
      totals['a']: "{ totals['a'] + row.n * limit }"
      conv.seen: "{ conv.seen + [row.n] + [rows[0]['tags']] }"
      session.count: "{ session.count + 1 }"
    next: each.continue
  walk: {type: loop, readFrom: dictionary.items, setTo: dictionary.at.item, body: big, next: clones}
  big:
    type: condition
    expression: (${dictionary.at.item.n} ?? 0) * 2 > "3" && ${dictionary.note} != null
    onTrue: note
    onFalse: walk.continue
  note:
    type: assignment
    pairs: {log: "${dictionary.log} ${dictionary.at.item} is big"}
    next: walk.continue
  clones:
    type: parallelContext
    flowName: stock-Check
    contextCollection: dictionary.items
    args: {least: 2}
    maxConcurrency: 2
    onBranchError: collect
    next: both
  both:
    type: parallel
    assignTo: dictionary.branches
    branches:
      - {flowName: desk-Help, useParentDictionary: true, session: fresh}
      - {flowName: desk-Confirm}
    next: call
  call: {type: runFlow, flowName: stock-Refuse, onError: sorry, next: done}
  sorry: {type: say, text: "{{ exc.message }}", next: done}
  done: {type: end, return: "{ [totals, 'a' in totals, sys.exists('local', 'row')] }"}
