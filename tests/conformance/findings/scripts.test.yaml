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
      rendered: ""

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
        export const exec = ({ boxs }) => boxs * 2;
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
