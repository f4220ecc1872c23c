description: How values pass between a run and JavaScript.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: run}
      run: {type: script, file: run.js, next: done}
      done: {type: end, return: "{{ result }}"}
cases:
  - name: a large integer keeps its digits through input, template, script, tool and snapshot
    files:
      run.js: |
        export function exec(props) {
          dictionary.next = props.id + 2n;
          return { kinds: [typeof props.id, typeof dictionary.edge], json: JSON.stringify([dictionary.id]), id: props.id };
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, pairs: {id: "${dictionary.id}"}, next: send}
          send: {type: tool, name: send, args: "{{ result }}", next: done}
          done: {type: end, return: "{{ result }} ${dictionary.next}"}
    input: {id: 9007199254740993, edge: 9007199254740992}
    mocks: {send: {result: 9007199254740993}}
    expect:
      result: 9007199254740993 9007199254740995
      requests:
        - {kind: script}
        - payload: {args: {kinds: [bigint, number], json: "[9007199254740993]", id: 9007199254740993}}

  - name: constructor and __proto__ are ordinary keys
    files:
      run.js: |
        export function exec(props) {
          const before = [dictionary.__proto__, dictionary.constructor, typeof dictionary.plain.__proto__];
          dictionary.plain["__proto__"] = { polluted: true };
          dictionary.plain.constructor = 3;
          return [...before, "polluted" in dictionary.plain, "polluted" in {}];
        }
    input: {__proto__: {a: 1}, constructor: 2, plain: {}}
    expect:
      result: [{a: 1}, 2, undefined, false, false]
      dictionary: {__proto__: {a: 1}, constructor: 2, plain: {__proto__: {polluted: true}, constructor: 3}}

  - name: what is not changed keeps its order of keys
    files:
      run.js: |
        export function exec(props) {
          dictionary.years.all = Object.keys(dictionary.years);
        }
    keyOrder: true
    input: {years: {"2026": a, "2025": b}}
    expect:
      dictionary: {years: {"2026": a, "2025": b, all: ["2025", "2026"]}}

  - name: two names for one object see the same changes
    files:
      run.js: |
        export function exec(props) {
          dictionary.b = dictionary.a;
          dictionary.a.push(2);
        }
    input: {a: [1]}
    expect: {dictionary: {a: [1, 2], b: [1, 2]}}

  - name: undefined, dates and instances go as in JSON
    files:
      run.js: |
        export function exec(props) {
          dictionary.gone = undefined;
          return [undefined, { a: undefined }, new Date(0), new (class { x = 1; })()];
        }
    input: {gone: 1}
    expect: {dictionary: {}, result: [null, {}, "1970-01-01T00:00:00.000Z", {x: 1}]}

  - name: a cycle is refused
    files:
      run.js: |
        export function exec(props) {
          dictionary.a = { list: [] };
          dictionary.a.list.push(dictionary.a);
        }
    expect:
      dictionary: {}
      error: {type: ScriptError, message: "run.js: dictionary.a.list[0] is a circular reference, which a flow cannot hold"}

  - name: a function is refused
    files:
      run.js: |
        export function exec(props) {
          dictionary.ok = 1;
          return { call() {} };
        }
    expect:
      dictionary: {}
      error: {type: ScriptError, message: "run.js: result.call is a function, which a flow cannot hold"}

  - name: NaN is refused
    files:
      run.js: |
        export function exec(props) {
          dictionary.mean = 0 / 0;
        }
    expect:
      dictionary: {}
      error: {type: ScriptError, message: "run.js: dictionary.mean is NaN, which a flow cannot hold"}

  - name: a Map is refused
    files:
      run.js: |
        export function exec(props) {
          return [new Map()];
        }
    expect:
      dictionary: {}
      error: {type: ScriptError, message: "run.js: result[0] is an object of the class Map, which a flow cannot hold"}

  - name: a promise that was not awaited is refused
    files:
      run.js: |
        export function exec(props) {
          dictionary.a = Promise.resolve(1);
        }
    expect:
      dictionary: {}
      error: {type: ScriptError, message: "run.js: dictionary.a is an object of the class Promise, which a flow cannot hold"}

  - name: an integer beyond 64 bits is a BigInt both ways
    files:
      run.js: |
        export function exec() {
          dictionary.next = dictionary.id + 1n;
          return [typeof dictionary.id, JSON.stringify([dictionary.id]), -(2n ** 200n), dictionary.id - 18446744073709551610n];
        }
    input: {id: 18446744073709551617}
    expect:
      dictionary: {id: 18446744073709551617, next: 18446744073709551618}
      result: [bigint, "[18446744073709551617]", -1606938044258990275541962092341162602522202993782792835301376, 7]

  - name: an integer that exceeds the limit on digits is refused
    files:
      run.js: |
        export const exec = () => 10n ** 4300n;
    expect:
      error: {type: ScriptError, message: "run.js: result is an integer of more than 4300 digits, which a flow cannot hold"}

  - name: half of a surrogate pair is refused
    files:
      run.js: |
        export const exec = () => ({ cut: ["\u{1F600}".slice(0, 1)] });
    expect:
      error: {type: ScriptError, message: "run.js: result.cut[0] is text with half of a surrogate pair, which a flow cannot hold"}

  - name: half of a surrogate pair in a key is refused
    files:
      run.js: |
        export function exec() {
          dictionary.counts = { ["\u{1F600}".slice(1)]: 1 };
        }
    expect:
      dictionary: {}
      error: {type: ScriptError, message: "run.js: dictionary.counts is an object with half of a surrogate pair in a key, which a flow cannot hold"}
