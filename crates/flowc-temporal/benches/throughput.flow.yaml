flow: Bench
nodes:
  none: {type: start, label: NoRequest, next: report}
  report: {type: end, return: "{ 0 }"}

  one: {type: start, label: OneCall, next: call}
  call: {type: tool, name: one, next: done}
  done: {type: end, return: "{ result }"}

  ten: {type: start, label: TenCalls, next: zero}
  zero: {type: var, set: {sum: 0}, next: each}
  each: {type: for, each: n, in: "{ range(10) }", body: again, next: total}
  again: {type: tool, name: one, args: {n: "{ n }"}, next: add}
  add: {type: var, set: {sum: "{ sum + result }"}, next: each.continue}
  total: {type: end, return: "{ sum }"}

  order: {type: start, label: ClonesAndAsk, next: fill}
  fill: {type: var, set: {dictionary.lines: "{ [{'n': n} for n in range(4)] }"}, next: clones}
  clones: {type: parallelContext, flowName: Bench-OneCall, contextCollection: dictionary.lines, next: confirm}
  confirm: {type: ask, prompt: Confirm, next: count}
  count: {type: end, return: "{ len(dictionary.lines) }"}
