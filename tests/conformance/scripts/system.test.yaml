description: The system modules' functions that imported scripts use.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: seed}
      seed: {type: var, set: {session.old: a, session.other: b}, next: run}
      run: {type: script, file: run.js, next: done}
      done: {type: end, return: "{{ result }}"}
cases:
  - name: the session can be asked, counted and cleared
    files:
      run.js: |
        import { clearSessionStorage, getSessionSize, hasSessionKey, setSessionValue } from "system/session";
        export function exec() {
          const before = [hasSessionKey("old"), hasSessionKey("constructor"), getSessionSize()];
          clearSessionStorage();
          setSessionValue("new", null);
          return [before, hasSessionKey("new"), getSessionSize()];
        }
    expect: {result: [[true, false, 2], true, 1], session: {new: null}}

  - name: session keys are properties of the default export
    files:
      run.js: |
        import session from "system/session";
        export function exec() {
          session.new = session.old + "!";
          delete session.old;
          return ["old" in session, "new" in session, typeof session.constructor];
        }
    expect: {result: [false, true, undefined], session: {other: b, new: a!}}

  - name: a property of the session holds only simple values
    files:
      run.js: |
        import session from "system/session";
        export function exec() {
          session.list = [];
        }
    expect:
      error: {type: ScriptError, message: {$contains: session.list can hold only text}}

  - name: the root agent's prompt is the run's message
    files:
      run.js: |
        import agent from "system/agent";
        export function exec() {
          const { timestamp, ...entry } = agent.getRootAgentPrompt("desk");
          return [entry, typeof timestamp];
        }
    message: Hi
    expect:
      result:
        - {agentID: desk, prompt: Hi, role: user, agentChat: true, sessionID: session-1, requestID: request-1, channel: root}
        - number

  - name: a run with no message has no root agent's prompt
    files:
      run.js: |
        import { getRootAgentPrompt } from "system/agent";
        export const exec = () => getRootAgentPrompt("desk") === null;
    expect: {result: true}

  - name: tools give random ids and the time
    files:
      run.js: |
        import tools, { generateUUID } from "system/tools";
        export function exec() {
          const id = generateUUID();
          const isVersion4 = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(id);
          return [isVersion4, id === tools.generateUUID(), tools.getTimestamp() <= Date.now()];
        }
    expect: {result: [true, false, true]}
