description: Mistakes in scripts are found when the project is compiled, each at its place.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: run}
      run: {type: script, file: run.js, next: done}
      done: {type: end, return: "{{ result }}"}
cases:
  - name: a missing file
    expect:
      findings:
        - {code: invalid-value, file: App.flow.yaml, line: 3, column: 29, endColumn: 35, message: there is no script `run.js` in the project}

  - name: a file outside the project
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: ../run.js, next: done}
          done: {type: end, return: "{{ result }}"}
    expect:
      findings:
        - {code: invalid-value, file: App.flow.yaml, line: 3, column: 29, endColumn: 38, message: "`../run.js` is outside the project"}

  - name: no exec
    files:
      run.js: |
        export default function exec() {}
    expect:
      findings:
        - {code: invalid-value, file: App.flow.yaml, line: 3, column: 29, endColumn: 35, message: "`run.js` does not export `exec`"}

  - name: inline code with no exec
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run:
            type: script
            code: |
              function exec() {}
            next: done
          done: {type: end, return: "{{ result }}"}
    expect:
      findings:
        - {code: invalid-value, file: App.flow.yaml, line: 6, column: 7, endColumn: 25, message: this code does not export `exec`}

  - name: a syntax error in an imported file
    files:
      run.js: |
        export * from "./lib.js";
      lib.js: |
        export function exec() {
          const é = "é" oops;
        }
    expect:
      findings:
        - {code: syntax, file: lib.js, line: 2, column: 17, endColumn: 21, message: {$contains: does not parse}}

  - name: a syntax error in a block scalar
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run:
            type: script
            code: |
              export function exec() {
                return 1 + ;
              }
            next: done
          done: {type: end, return: "{{ result }}"}
    expect:
      findings:
        - {code: syntax, file: App.flow.yaml, line: 7, column: 20, endColumn: 21, message: {$contains: does not parse}}

  - name: a script that ends too early
    files:
      run.js: |
        export function exec() {
          return 1;
    expect:
      findings:
        - {code: syntax, file: run.js, line: 2, column: 11, endColumn: 12, message: "the script does not parse: it ends too early"}

  - name: every bad import is found, and none in a comment
    files:
      run.js: |
        // import "./gone.js";
        import "./gone.js";
        import fs from 'fs';
        import "system/files";
        export * from "./lib/../../up.js";
        export function exec() {}
    expect:
      findings:
        - {code: invalid-value, file: run.js, line: 2, column: 9, endColumn: 18, message: there is no script `gone.js` in the project}
        - {code: invalid-value, file: run.js, line: 3, column: 17, endColumn: 19, message: there is no module `fs`}
        - {code: invalid-value, file: run.js, line: 4, column: 9, endColumn: 21, message: there is no module `system/files`}
        - {code: invalid-value, file: run.js, line: 5, column: 16, endColumn: 33, message: "`./lib/../../up.js` is outside the project"}

  - name: an import of a name that is not exported
    files:
      run.js: |
        import { info, warn } from "system/log";
        export function exec(props) {
          info();
        }
    expect:
      findings:
        - {code: syntax, file: run.js, line: 1, column: 16, endColumn: 20, message: "`system/log` does not export `warn`"}

  - name: an import of a default that is not exported
    files:
      run.js: |
        import lib from "./lib.js";
        export function exec(props) {
          lib();
        }
      lib.js: |
        export const a = 1;
    expect:
      findings:
        - {code: syntax, file: run.js, line: 1, column: 8, endColumn: 11, message: "`./lib.js` does not export `default`"}

  - name: checking runs no script
    files:
      run.js: |
        for (;;);
        export function exec() {}
    expect: {findings: []}
