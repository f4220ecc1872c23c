description: What the compiler learns from the JavaScript of a script.
cases:
  - name: a script hides no missing key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "${dictionary.total} ${dictionary.tax}"}
      s.js: |
        export function exec() { dictionary.total = 1; }
    expect:
      findings: [{code: never-set, message: {$contains: dictionary.tax}}]

  - name: a misspelt key is reported at its line in the script
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.ordre;
        }
    expect:
      findings: [never-set]
      rendered: |
        warning[never-set]: nothing sets `dictionary.ordre` (in the node `run`)
           ╭─ s.js:2:21
           │
         2 │   return dictionary.ordre;
           │                     ──┬──
           │                       ╰──── never set
           ├─ t.flow.yaml:3:3
           │
         3 │   run: {type: script, file: s.js}
           │   ─┬─
           │    ╰─── used by this node
           = help: did you mean `dictionary.order`?

  - name: a misspelt property, through destructuring
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          const { order } = dictionary;
          return order.amuont * 2;
        }
    expect:
      findings: [{code: never-set, line: 3, help: "did you mean `amount`?"}]

  - name: a misspelt prop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, pairs: {boxes: 2}}
      s.js: |
        export const exec = (props) => props.boxs * 2;
    expect:
      findings: [{code: never-set, help: "did you mean `boxes`?"}]

  - name: a key with a default is no mistake
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export const exec = () => dictionary.discount ?? 0;
    expect:
      findings: []

  - name: a script reads what it has written
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() { dictionary.total = 1; return dictionary.total; }
    expect:
      findings: []

  - name: the keys of a script's result
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ result.totla }}"}
      s.js: |
        export const exec = () => ({ total: 1 });
    expect:
      findings: [{code: never-set, help: "did you mean `total`?"}]

  - name: the type of a script's result is only assumed
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ result.total.upper() }}"}
      s.js: |
        export const exec = () => ({ total: 1 });
    expect:
      findings: [likely-type-mismatch]

  - name: a computed write may set any key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, pairs: {key: tax}, next: use}
          use: {type: say, text: "${dictionary.tax}"}
      s.js: |
        export function exec(props) { dictionary[props.key] = 1; }
    expect:
      findings: []

  - name: a script may add properties to an object
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.order.amounts }}"}
      s.js: |
        export function exec() { dictionary.order.amounts = [1]; }
    expect:
      findings: []

  - name: a write in an imported module
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: order, isRequired: true, properties: [{name: amount, dataType: number, isRequired: true}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "${dictionary.total}"}
      s.js: |
        import { fill } from "./lib.js";
        export const exec = () => fill();
      lib.js: |
        export function fill() { dictionary.total = 1; }
    expect:
      findings: []

  - name: an imported function builds an object
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.invoice.gros }}"}
      s.js: |
        import { fresh } from "./lib.js";
        export function exec() {
          dictionary.invoice = fresh();
        }
      lib.js: |
        export const fresh = () => ({ gross: 2 });
    expect:
      findings: [{code: never-set, help: "did you mean `gross`?"}]

  - name: an imported function reads a misspelt property
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        import * as lib from "./lib.js";
        export function exec() {
          return dictionary.lines.map(lib.cost);
        }
      lib.js: |
        export const cost = (line) => line.prcie * 2;
    expect:
      findings: [{code: never-set, help: "did you mean `price`?"}]

  - name: an imported function that only reads keeps the types
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: state, dataType: object, isRequired: true, properties: [{name: round, dataType: number, isRequired: true}, {name: feedback, dataType: string}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.state.feedback }}"}
      s.js: |
        import { show } from "./lib.js";
        export function exec() {
          show(dictionary.state);
        }
      lib.js: |
        export const show = (state) => console.log(state.round);
    expect:
      findings: [maybe-unset]

  - name: an imported function that is never called does nothing
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "${dictionary.total}"}
      s.js: |
        import { one } from "./lib.js";
        export function exec() {
          return one();
        }
      lib.js: |
        export const one = () => 1;
        export function fill() { dictionary.total = dictionary.other.part; }
    expect:
      findings: [{code: never-set, message: {$contains: dictionary.total}}]

  - name: a class does not hide the keys of an object
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.invoice.gros }}"}
      s.js: |
        class Money { constructor(cents) { this.cents = cents; } }
        export function exec() {
          dictionary.invoice = { gross: 2 };
          return new Money(dictionary.invoice.gross).cents;
        }
    expect:
      findings: [{code: never-set, help: "did you mean `gross`?"}]

  - name: a method of a class may add a property
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: state, dataType: object, isRequired: true, properties: [{name: round, dataType: number, isRequired: true}, {name: feedback, dataType: string}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.state.rounds }}"}
      s.js: |
        class Marker { mark(item) { item.rounds = [1]; } }
        export function exec() {
          new Marker().mark(dictionary.state);
        }
    expect:
      findings: []

  - name: misspelt assignments through an alias
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: state, dataType: object, isRequired: true, properties: [{name: round, dataType: number, isRequired: true}, {name: feedback, dataType: string}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.state.get('feedback', '') }}"}
      s.js: |
        export function exec() {
          const state = dictionary.state;
          state.feedbck = "good";
          state.rounds += 1;
        }
    expect:
      findings: [{code: never-set, help: "did you mean `feedback`?"}, {code: never-set, help: "did you mean `round`?"}]

  - name: assigning one property keeps the types of the others
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: state, dataType: object, isRequired: true, properties: [{name: round, dataType: number, isRequired: true}, {name: feedback, dataType: string}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.state.feedback }}"}
      s.js: |
        export function exec() {
          dictionary.state.round += 1;
        }
    expect:
      findings: [maybe-unset]

  - name: a property of a spread copy
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ [line.tax + line.prcie for line in dictionary.priced] }}"}
      s.js: |
        export function exec() {
          dictionary.priced = dictionary.lines.map((line) => ({ ...line, tax: 1 }));
        }
    expect:
      findings: [{code: never-set, help: "did you mean `price`?"}]

  - name: filtering keeps the type of the elements
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.lines[0].prcie }}"}
      s.js: |
        export function exec() {
          dictionary.lines = dictionary.lines.filter((line) => line.price > 0);
        }
    expect:
      findings: [{code: never-set, help: "did you mean `price`?"}]

  - name: a filter may be the guard of a later read
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ [line.boxes + 1 for line in dictionary.boxed] }}"}
      s.js: |
        export function exec() {
          dictionary.boxed = dictionary.lines.filter((line) => line.boxes);
        }
    expect:
      findings: []

  - name: a method of an optional input
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.memo.trim();
        }
    expect:
      findings: [{code: maybe-unset, line: 2}]

  - name: a calculation with an optional property
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.lines.map((line) => line.price * line.boxes);
        }
    expect:
      findings: [{code: maybe-unset, line: 2}]

  - name: an optional input is guarded by optional chaining
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.memo?.trim();
        }
    expect:
      findings: []

  - name: an optional input is guarded by a default
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          const { memo = "" } = dictionary;
          return memo.trim();
        }
    expect:
      findings: []

  - name: an optional input is guarded by an early return
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          if (!dictionary.memo) return null;
          return dictionary.memo.trim();
        }
    expect:
      findings: []

  - name: an optional input is guarded by `catch`
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          try { return dictionary.memo.trim(); } catch { return null; }
        }
    expect:
      findings: []

  - name: an optional input is guarded by a test under a computed name
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          for (const key of ["memo"]) if (!dictionary[key]) throw new Error(key);
          return dictionary.memo.trim();
        }
    expect:
      findings: []

  - name: a calculation with a fallback
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.lines.map((line) => line.price * line.boxes || 0);
        }
    expect:
      findings: []

  - name: a script that tests and throws guards the later nodes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}, {name: state, dataType: object, isRequired: true, properties: [{name: round, dataType: number, isRequired: true}, {name: feedback, dataType: string}]}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.memo.lower() }} {{ dictionary.state.feedback.lower() }}"}
      s.js: |
        export function exec() {
          if (!dictionary.memo || !dictionary.state.feedback) throw new Error("incomplete");
        }
    expect:
      findings: []

  - name: a script that reports a test guards the nodes after a condition
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: condition, expression: "{{ result }}", onTrue: tell}
          tell: {type: say, text: "{{ dictionary.memo.lower() }}"}
      s.js: |
        export function exec() {
          return Boolean(dictionary.memo);
        }
    expect:
      findings: []

  - name: a default in a script does not guard the later nodes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.memo.lower() }}"}
      s.js: |
        export function exec() {
          return dictionary.memo ?? "";
        }
    expect:
      findings: [maybe-unset]

  - name: comparisons that are never true
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: kind, enumValues: [meal, taxi], isRequired: true}, {name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          if (dictionary.kind === "meals") return 1;
          switch (dictionary.kind) { case "cab": return 2; }
          return dictionary.count === "1";
        }
    expect:
      findings: [{code: impossible-comparison, help: "did you mean `meal`?"}, impossible-comparison, text-compared-with-number]

  - name: comparisons that can be true
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: kind, enumValues: [meal, taxi], isRequired: true}, {name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          if (dictionary.count > 9) dictionary.kind = "other";
          return dictionary.kind === "other" || dictionary.kind === "taxi" || dictionary.count == "1";
        }
    expect:
      findings: []

  - name: a misspelt word that a script returns
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ result == 'agian' }} {{ result == 'stop' }} {{ result == 'later' }}"}
      s.js: |
        export function exec() {
          return dictionary.count > 1 ? "again" : "stop";
        }
    expect:
      findings: [{code: impossible-comparison, help: "did you mean `again`?"}]

  - name: undefined names
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          const net = 1;
          return nett + props.tax;
        }
    expect:
      findings: [{code: never-set, help: "did you mean `net`?"}, {code: never-set, message: {$contains: props}}]

  - name: globals that exist or are tested
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return typeof process === "undefined" ? Math.abs(Date.now()) + flowContext.runId : process.pid;
        }
    expect:
      findings: []

  - name: misspelt standard members
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}, {name: kind, enumValues: [meal, taxi], isRequired: true}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          const rows = [];
          rows.psuh(dictionary.lines.lenght);
          return dictionary.kind.toUppercase();
        }
    expect:
      findings: [{code: never-set, help: "did you mean `push`?"}, {code: never-set, help: "did you mean `length`?"}, {code: never-set, help: "did you mean `toUpperCase`?"}]

  - name: a method of another type
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.count.trim();
        }
    expect:
      findings: [likely-type-mismatch]

  - name: a method after a test of the type
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return typeof dictionary.count === "string" ? dictionary.count.trim() : 0;
        }
    expect:
      findings: []

  - name: misspelt members of the script's own objects
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js}
      s.js: |
        class Report { total = 0; }
        export function exec() {
          const limits = { largest: 9 };
          return limits.lagrest + new Report().totla;
        }
    expect:
      findings: [{code: never-set, help: "did you mean `largest`?"}, {code: never-set, help: "did you mean `total`?"}]

  - name: a member that only some of the script's objects have
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          const pad = ({ width, widths = [] }) => width + widths.length;
          return pad({ width: 1 });
        }
    expect:
      findings: []

  - name: a key that is misspelt in one branch
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "${dictionary.approved}"}
      s.js: |
        export function exec() {
          if (dictionary.count > 1) dictionary.approved = false;
          else dictionary.aprroved = true;
        }
    expect:
      findings: [{code: never-read, line: 3}]

  - name: a key that is misspelt in one returned object
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ result.carrier }}"}
      s.js: |
        export function exec() {
          if (dictionary.count > 1) return { carier: "van" };
          return { carrier: "bike" };
        }
    expect:
      findings: [{code: never-read, line: 2}]

  - name: similar keys that are both meant
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: count, dataType: number, isRequired: true}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          if (dictionary.count > 1) return { items: [1] };
          dictionary.userId = dictionary.user_id = 1;
          return { item: 1 };
        }
    expect:
      findings: []

  - name: a misspelt write that the script reads is one finding
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "${dictionary.subtotal}"}
      s.js: |
        export function exec() {
          dictionary.subtotl = 1;
          return dictionary.subtotal;
        }
    expect:
      findings: [{code: never-set, line: 2}]

  - name: a comparison guards a calculation
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: lines, dataType: array, isRequired: true, item: {dataType: object, properties: [{name: price, dataType: number, isRequired: true}, {name: boxes, dataType: number}]}}], next: run}
          run: {type: script, file: s.js}
      s.js: |
        export function exec() {
          return dictionary.lines.filter((line) => line.boxes > 0).map((line) => line.price * line.boxes);
        }
    expect:
      findings: []

  - name: a test of each entry of an object is a guard
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.memo.lower() }}"}
      s.js: |
        export function exec() {
          const { memo } = dictionary;
          for (const [name, value] of Object.entries({ memo })) if (!value) throw new Error(name);
          return memo.trim();
        }
    expect:
      findings: []

  - name: a test under a computed name guards the later nodes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: memo, dataType: string}], next: run}
          run: {type: script, file: s.js, next: use}
          use: {type: say, text: "{{ dictionary.memo.lower() }}"}
      s.js: |
        export function exec() {
          for (const key of ["memo"]) if (!dictionary[key]) throw new Error(key);
        }
    expect:
      findings: []

  - name: a write through a Map
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: use}
          use: {type: script, code: "export function exec() { dictionary.rows = [{id: 1}]; new Map(dictionary.rows.map(row => [row.id, row])).get(1).total = 2; }", next: tell}
          tell: {type: say, text: "{{ dictionary.rows[0].total }}"}
    expect:
      findings: []

  - name: a name that is exported from another module
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: use}
          use: {type: script, code: "export { getSessionValue } from 'system/session'; export const exec = () => 1;"}
    expect:
      findings: []

  - name: an update of a misspelt property
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: use}
          use: {type: script, code: "export function exec() { const stats = {errors: 0}; stats.erorrs += 1; return stats; }"}
    expect:
      findings: [{code: never-set, help: "did you mean `errors`?"}]
