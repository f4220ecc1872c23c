# The inputs in ../snapshot name this flow by a hash of its text, so do not edit it.
nodes:
  main: {type: start, label: Main, next: a}
  a: {type: parallelContext, flowName: App-Item, contextCollection: dictionary.items, onBranchError: collect}
  item: {type: start, label: Item, next: each}
  each: {type: for, each: n, in: [1, 2], body: call, next: question}
  call: {type: tool, name: t, timeoutMs: 10, retry: {attempts: 2, backoffMs: 5}, next: each.continue}
  question: {type: ask, prompt: Well?}
