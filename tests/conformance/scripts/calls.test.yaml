description: What a script is given, and what it gives back.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: run}
      run: {type: script, file: run.js, next: done}
      done: {type: end, return: "{{ result }}"}
cases:
  - name: pairs arrive as props, with literal keys and resolved values
    files:
      run.js: |
        export function exec(props) {
          return props;
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, pairs: {age: "${dictionary.user.age}", typed: "30", line: "aged ${dictionary.user.age}", user: "${dictionary.user}"}, next: done}
          done: {type: end, return: "{{ result }}"}
    input: {user: {age: 30}}
    expect:
      result: {age: 30, typed: "30", line: aged 30, user: {age: 30}}

  - name: a script reads and writes the dictionary directly
    files:
      run.js: |
        export function exec(props) {
          dictionary.total = dictionary.price * 2;
          delete dictionary.price;
        }
    input: {price: 4.5, kept: true}
    expect: {result: null, dictionary: {kept: true, total: 9}}

  - name: the name of the file is a literal
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: "${dictionary.name}.js", next: done}
          done: {type: end, return: "{{ result }}"}
    expect:
      findings: [{code: invalid-value, message: "there is no script `${dictionary.name}.js` in the project"}]

  - name: exec may be async, and a module may await
    files:
      run.js: |
        const base = await 1;
        export async function exec(props) {
          dictionary.n = await Promise.resolve(base + 1);
          return 'ok';
        }
    expect: {result: ok, dictionary: {n: 2}}

  - name: imports are relative to the importing file, and may form a cycle
    files:
      run.js: |
        import { a } from "./lib/a.js";
        export function exec(props) {
          return a();
        }
      lib/a.js: |
        import b from "../b.mjs";
        export const one = 1;
        export const a = () => b() + 1;
      b.mjs: |
        import { one } from "./lib/a.js";
        export default () => one + 1;
    expect: {result: 3, findings: []}

  - name: inline code imports from the folder of its flow file, and may pass exec on
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: go}
          go: {type: jumpFlow, flowName: Sub-Main}
      sub/Sub.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run:
            type: script
            code: |
              export * from "./run.js";
            next: done
          done: {type: end, return: "{{ result }}"}
      sub/run.js: |
        export function exec(props) {
          return 'inner';
        }
    expect: {result: inner, findings: []}

  - name: each call starts afresh
    files:
      run.js: |
        let calls = 0;
        export function exec(props) {
          globalThis.count = (globalThis.count ?? 0) + 1;
          return [++calls, count];
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, next: again}
          again: {type: script, file: run.js, next: done}
          done: {type: end, return: "{{ result }}"}
    expect: {result: [1, 1]}

  - name: there are no files, network, environment or timers
    files:
      run.js: |
        export async function exec(props) {
          const names = ["std", "os", "process", "require", "fetch", "setTimeout", "performance"];
          const loaded = await Promise.allSettled(["os", "qjs:std", "../run.js", "./other.js"].map((name) => import(name)));
          return [names.filter((name) => name in globalThis), loaded.map(({ status }) => status)];
        }
    expect: {result: [[], [rejected, rejected, rejected, rejected]]}

  - name: the session has named exports and a default object
    files:
      run.js: |
        import session, { getSessionValue, setSessionValue } from "system/session";
        export function exec(props) {
          setSessionValue("new", getSessionValue("old") + "!");
          return [session.deleteSessionValue("old"), session.getSessionValue("new"), typeof getSessionValue("constructor")];
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: set}
          set: {type: script, file: set.js, next: run}
          run: {type: script, file: run.js, next: done}
          done: {type: end, return: "{{ result }}"}
      set.js: |
        import session from "system/session";
        export function exec(props) {
          session.setSessionValue("old", "a");
        }
    expect: {result: [true, a!, undefined], session: {new: a!}}

  - name: the session holds only simple values
    files:
      run.js: |
        import session from "system/session";
        export function exec(props) {
          session.setSessionValue("list", []);
        }
    expect:
      error: {type: ScriptError, message: "run.js:3: TypeError: session.list can hold only text, a finite number, a boolean or null"}

  - name: ids reach a field only when a script copies them
    files:
      run.js: |
        export function exec(props) {
          dictionary.chat = flowContext.sessionId;
          return flowContext;
        }
    message: Hi
    expect:
      dictionary: {chat: session-1}
      result: {runId: run-1, sessionId: session-1, parentSessionId: null, requestId: request-1, flowId: App-Main, message: Hi}

  - name: a script reads and drives the conversation
    files:
      run.js: |
        import agent, { getTranscript } from "system/agent";
        export function exec(props) {
          agent.appendTurn({ role: "assistant", content: `You said ${getTranscript()[0].content}` });
          dictionary.turns = getTranscript().length;
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, next: reply}
          reply: {type: agent, prompts: [{role: user, content: Go}]}
    message: Hi
    mocks: {reply: {result: Bye}}
    expect:
      dictionary: {turns: 2}
      requests:
        - {kind: script}
        - payload: {messages: [{role: user, content: Hi}, {role: assistant, content: You said Hi}, {role: user, content: Go}]}

  - name: a mocked script does not run
    files:
      run.js: |
        export function exec(props) {
          throw new Error('ran');
        }
    mocks: {run: {result: 1, writes: {a: 2}}}
    expect: {result: 1, dictionary: {a: 2}}

  - name: a throw writes nothing
    files:
      run.js: |
        import { setSessionValue } from "system/session";
        export function exec(props) {
          dictionary.list.push(2);
          setSessionValue("a", 1);
          throw new Error("no");
        }
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, file: run.js, onError: handle, next: done}
          done: {type: end}
          handle: {type: end, return: "{{ exc.details }}"}
    input: {list: [1]}
    expect: {dictionary: {list: [1]}, session: {}, result: {file: run.js, line: 5}}

  - name: a throw names the imported file and its line
    files:
      run.js: |
        import { check } from "./lib (old)/check.js";
        export async function exec(props) {
          await check();
        }
      lib (old)/check.js: |
        export async function check() {
          await null;
          throw new RangeError("too big");
        }
    expect:
      error: {type: ScriptError, message: "lib (old)/check.js:3: RangeError: too big"}

  - name: a throw in inline code names the line of the flow file
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run:
            type: script
            code: |
              export function exec() {

                return dictionary.user.name;
              }
            next: done
          done: {type: end, return: "{{ result }}"}
    expect:
      error: {type: ScriptError, message: "App.flow.yaml:8: TypeError: cannot read property 'name' of undefined"}

  - name: any value may be thrown
    files:
      run.js: |
        export function exec(props) {
          const code = Number('7');
          throw { code: String(code) };
        }
    expect:
      error: {type: ScriptError, message: "run.js:3: {\"code\":\"7\"}"}

  - name: an ordinary error can be caught
    files:
      run.js: |
        export function exec(props) {
          try { throw null; } catch {}
          try { throw new Error("out of memory"); } catch {}
          return Promise.reject(new Error("late")).catch((error) => error.message);
        }
    expect: {result: late}

  - name: a missing await does not hide an error
    files:
      run.js: |
        async function save() { throw new Error('lost'); }
        export function exec(props) {
          save();
        }
    expect:
      error: {type: ScriptError, message: "run.js:1: Error: lost"}

  - name: a promise that never settles is an error
    files:
      run.js: |
        export function exec(props) {
          return new Promise(() => {});
        }
    expect:
      error: {type: ScriptError, message: "run.js: the script waits for a promise that can never settle"}

  - name: exec must be a function
    files:
      run.js: |
        export const exec = 1;
    expect:
      error: {type: ScriptError, message: "run.js: TypeError: the script exports no function `exec`"}

  - name: the dictionary cannot be replaced
    files:
      run.js: |
        export function exec(props) {
          dictionary = {};
        }
    expect:
      error: {type: ScriptError, message: {$contains: [TypeError, read-only]}}
