description: Scripts in parallel branches lose no update to the session.
input: {jobs: [1, 2, 3, 4]}
cases:
  - name: each clone's increment counts, and those that must run again do so once, in turn
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: jobs}], next: all}
          all: {type: parallelContext, flowName: App-One, contextCollection: dictionary.jobs}
          one: {type: start, label: One, next: count}
          count:
            type: script
            code: |
              import { getSessionValue, setSessionValue } from "system/session";
              export function exec() { setSessionValue("count", (getSessionValue("count") ?? 0) + 1); }
    expect: {session: {count: 4}, requests: [count, count, count, count, count, count, count]}

  - name: scripts that use different keys run once
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: jobs}], next: all}
          all: {type: parallelContext, flowName: App-One, contextCollection: dictionary.jobs}
          one: {type: start, label: One, next: count}
          count:
            type: script
            code: |
              import session from "system/session";
              export function exec() { session["k" + dictionary.value] ??= true; }
    expect: {session: {k1: true, k2: true, k3: true, k4: true}, requests: [count, count, count, count]}

  - name: a node's write is not lost either
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: zero}
          zero: {type: var, set: {session.count: 0}, next: both}
          both: {type: parallel, branches: [{flowName: App-One}, {flowName: App-Ten}]}
          one: {type: start, label: One, next: count}
          count: {type: script, code: 'import session from "system/session"; export function exec() { session.count += 1; }'}
          ten: {type: start, label: Ten, next: add}
          add: {type: var, set: {session.count: "{ session.count + 10 }"}}
    expect: {session: {count: 11}}
