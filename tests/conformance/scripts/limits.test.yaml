description: A script that exceeds a limit ends the run, whatever it or the flow catches.
limits: {scriptMemory: 2097152}
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: run}
      run: {type: script, file: run.js, next: done}
      done: {type: end, return: "{{ result }}"}
cases:
  - name: a script that spins
    files:
      run.js: |
        export function exec(props) {
          for (;;) try { for (;;); } catch {}
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, onError: handle, next: done}
          done: {type: end}
          handle: {type: end, return: "{{ exc.details }}"}
    limits: {scriptTimeMs: 100}
    expect:
      error: {type: LimitError, message: "the script exceeded the time limit of 0.1 s"}

  - name: a script that spins in promises
    files:
      run.js: |
        export async function exec(props) {
          for (;;) await null;
        }
    limits: {scriptTimeMs: 100}
    expect:
      error: {type: LimitError, message: "the script exceeded the time limit of 0.1 s"}

  - name: a regular expression that backtracks
    files:
      run.js: |
        export function exec(props) {
          /(a+)+$/.test("a".repeat(64) + "b");
        }
    limits: {scriptTimeMs: 100}
    expect:
      error: {type: LimitError, message: "the script exceeded the time limit of 0.1 s"}

  - name: a script that doubles a string
    files:
      run.js: |
        export function exec(props) {
          let text = "x";
          try { for (;;) text += text; } catch {}
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, onError: handle, next: done}
          done: {type: end}
          handle: {type: end, return: "{{ exc.details }}"}
    expect:
      error: {type: LimitError, message: "the script exceeded the memory limit of 2 MiB"}

  - name: one large allocation
    files:
      run.js: |
        export function exec(props) {
          try { new ArrayBuffer(3 << 20); } catch {}
        }
    expect:
      error: {type: LimitError, message: "the script exceeded the memory limit of 2 MiB"}

  - name: a large allocation within the limit
    files:
      run.js: |
        export function exec(props) {
          return new ArrayBuffer(1 << 20).byteLength;
        }
    expect: {result: 1048576}

  - name: many small allocations
    files:
      run.js: |
        export function exec(props) {
          try { let list; for (;;) list = { list }; } catch {}
        }
    expect:
      error: {type: LimitError, message: "the script exceeded the memory limit of 2 MiB"}

  - name: a script cannot remove the watch on its errors
    files:
      run.js: |
        export function exec(props) {
          Error.prepareStackTrace = () => '';
          Error.stackTraceLimit = 0;
          try { new ArrayBuffer(3 << 20); } catch {}
        }
    expect:
      error: {type: LimitError, message: "the script exceeded the memory limit of 2 MiB"}

  - name: endless recursion
    files:
      run.js: |
        export function exec(props) {
          const down = () => down() + 1;
          try { down(); } catch {}
        }
    expect:
      error: {type: LimitError, message: "the script's calls exceeded the stack limit of 8 MiB"}

  - name: an array that is huge only through sharing
    files:
      run.js: |
        export function exec(props) {
          let pair = [];
          for (let i = 0; i < 60; i++) pair = [pair, pair];
          return pair;
        }
    expect:
      error: {type: LimitError, message: "what the script returned and wrote exceeded the memory limit of 2 MiB"}

  - name: text that is huge only through sharing
    files:
      run.js: |
        export function exec(props) {
          dictionary.all = Array(1000).fill("x".repeat(10000));
        }
    expect:
      error: {type: LimitError, message: "what the script returned and wrote exceeded the memory limit of 2 MiB"}

  - name: an array that is huge only in its length
    files:
      run.js: |
        export function exec(props) {
          dictionary.list.length = 2 ** 32 - 1;
        }
    input: {list: []}
    expect:
      error: {type: LimitError, message: "what the script returned and wrote exceeded the memory limit of 2 MiB"}

  - name: a value 129 levels deep
    files:
      run.js: |
        export function exec(props) {
          let list = [];
          for (let i = 1; i < 129; i++) list = [list];
          return list;
        }
    expect:
      error: {type: LimitError, message: "a value from the script exceeded the nesting limit of 128 levels"}

  - name: a value 128 levels deep
    files:
      run.js: |
        export function exec(props) {
          let list = [];
          for (let i = 1; i < 128; i++) list = [list];
          return list;
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, next: done}
          done: {type: end}
    expect: {status: done}

  - name: a value that is deep only through sharing
    files:
      run.js: |
        export function exec(props) {
          const all = [[]];
          for (let i = 0; i < 200; i++) all.push([all[i]]);
          return all;
        }
    expect:
      error: {type: LimitError, message: "a value from the script exceeded the nesting limit of 128 levels"}

  - name: an endless log
    files:
      run.js: |
        export function exec(props) {
          for (;;) console.log("x".repeat(10000));
        }
    expect:
      error: {type: LimitError, message: "what the script logged exceeded the memory limit of 2 MiB"}
