# Reads and writes of the dictionary, the session, `agent.` and `conv.`.
cases:
  - name: a prompt after a merge reads what one arm sets
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: agent, prompts: [{role: user, content: "Offer ${dictionary.gift}"}]}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "main → check (onFalse) → reply"}}]
  - name: allow accepts the empty text
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: say, text: "Offer ${dictionary.gift}", allow: [maybe-unset]}
    expect:
      findings: []
  - name: "${dictionary.gift} guards its onTrue edge alone"
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: condition, expression: "${dictionary.gift}", onTrue: safe, onFalse: unsafe}
          safe: {type: say, text: "{{ dictionary.gift }}"}
          unsafe: {type: say, text: "{{ dictionary.gift }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ unsafe"}}]
  - name: "${dictionary.gift} == null guards its onFalse edge alone"
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: condition, expression: "${dictionary.gift} == null", onFalse: safe, onTrue: unsafe}
          safe: {type: say, text: "{{ dictionary.gift }}"}
          unsafe: {type: say, text: "{{ dictionary.gift }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ unsafe"}}]
  - name: "!${dictionary.gift} || ${dictionary.vip} guards its onFalse edge alone"
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: condition, expression: "!${dictionary.gift} || ${dictionary.vip}", onFalse: safe, onTrue: unsafe}
          safe: {type: say, text: "{{ dictionary.gift }}"}
          unsafe: {type: say, text: "{{ dictionary.gift }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ unsafe"}}]
  - name: "(${dictionary.gift} ?? '') === 'wine' guards its onTrue edge alone"
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: condition, expression: "(${dictionary.gift} ?? '') === 'wine'", onTrue: safe, onFalse: unsafe}
          safe: {type: say, text: "{{ dictionary.gift }}"}
          unsafe: {type: say, text: "{{ dictionary.gift }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ unsafe"}}]
  - name: "{{ 'gift' in dictionary }} guards its onTrue edge alone"
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: condition, expression: "{{ 'gift' in dictionary }}", onTrue: safe, onFalse: unsafe}
          safe: {type: say, text: "{{ dictionary.gift }}"}
          unsafe: {type: say, text: "{{ dictionary.gift }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ unsafe"}}]
  - name: "{{ len(dictionary.get('gift', '')) > 0 }} guards its onTrue edge alone"
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: condition, expression: "{{ len(dictionary.get('gift', '')) > 0 }}", onTrue: safe, onFalse: unsafe}
          safe: {type: say, text: "{{ dictionary.gift }}"}
          unsafe: {type: say, text: "{{ dictionary.gift }}"}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "→ unsafe"}}]
  - name: a switch's earlier case guards the later ones
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply:
            type: switch
            cases: [{when: "!${dictionary.gift}", next: done}, {when: "${dictionary.gift} === 'wine'", next: done}]
          done: {type: end}
    expect:
      findings: []
  - name: a misspelt key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: assignment, pairs: {user_name: Ann}, next: greet}
          greet: {type: say, text: "Hello ${dictionary.username}"}
    expect:
      rendered: |
        warning[never-set]: nothing sets `dictionary.username`
           ╭─ t.flow.yaml:4:35
           │
         4 │   greet: {type: say, text: "Hello ${dictionary.username}"}
           │                                   ───────────┬──────────
           │                                              ╰──────────── never set
           = help: did you mean `dictionary.user_name`?
           = fix: greet: {type: say, text: "Hello ${dictionary.user_name}"}
  - name: a guard does not excuse a key that nothing sets
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: check}
          check: {type: condition, expression: $<dictionary.vip>}
    expect:
      findings: [{code: never-set, help: {$contains: "`input`"}}]
  - name: keys below an input or a written value are not known
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip, isRequired: true}], next: keep}
          keep: {type: assignment, pairs: {copy: $<dictionary.vip>}, next: tell}
          tell: {type: say, text: "${dictionary.vip.a.b} {{ dictionary.copy.c }}"}
    expect:
      findings: []
  - name: a default starts a count
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: count}
          count: {type: assignment, pairs: {n: "{{ dictionary.get('n', 0) + 1 }}"}}
    expect:
      findings: []
  - name: text may wait for a later round, also in a called flow
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: draft}
          draft: {type: runFlow, flowName: t-Draft, next: judge}
          judge: {type: agent, prompts: [{role: user, content: "${dictionary.draft}"}], assignTo: dictionary.notes, next: again}
          again: {type: condition, expression: "${dictionary.notes} !== 'OK'", onTrue: draft}
          writer: {type: start, label: Draft, next: write}
          write: {type: agent, prompts: [{role: user, content: "Write. ${dictionary.notes}"}], assignTo: dictionary.draft}
    expect:
      findings: []
  - name: an expression cannot wait for a later round
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ dictionary.notes }}", next: judge}
          judge: {type: agent, prompts: [{role: user, content: Judge}], assignTo: dictionary.notes, next: tell}
    expect:
      findings: [maybe-unset]
  - name: a called flow can return without setting a key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: call}
          call: {type: runFlow, flowName: other-Offer, next: tell}
          tell: {type: say, text: "${dictionary.gift}"}
      other.flow.yaml: |
        nodes:
          start: {type: start, label: Offer, next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer}
          offer: {type: assignment, pairs: {gift: wine}}
    expect:
      rendered: |
        warning[maybe-unset]: `dictionary.gift` is not set on the path main → call → tell
           ╭─ t.flow.yaml:4:28
           │
         3 │   call: {type: runFlow, flowName: other-Offer, next: tell}
           │   ──┬─
           │     ╰─── this flow can return without setting it
         4 │   tell: {type: say, text: "${dictionary.gift}"}
           │                            ─────────┬────────
           │                                     ╰────────── may have no value here
           ├─ other.flow.yaml:4:37
           │
         4 │   offer: {type: assignment, pairs: {gift: wine}}
           │                                     ──┬─
           │                                       ╰─── set here
           = help: set it on that path too, or give it a default: `{{ dictionary.get('gift', …) }}`
  - name: a call returns only to its own caller, even through shared nodes
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: first}
          first: {type: runFlow, flowName: other-Log, next: keep}
          keep: {type: runFlow, flowName: other-Keep, next: second}
          second: {type: runFlow, flowName: other-Log, next: tell}
          tell: {type: say, text: "{{ dictionary.n }}"}
      other.flow.yaml: |
        nodes:
          log: {type: start, label: Log, next: done}
          keep: {type: start, label: Keep, next: set}
          set: {type: assignment, pairs: {n: 1}, next: done}
          done: {type: end}
    expect:
      findings: []
  - name: recursion and a jump set a key on every way out
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: call}
          call: {type: runFlow, flowName: other-Down, next: tell}
          tell: {type: say, text: "{{ dictionary.n }}"}
      other.flow.yaml: |
        nodes:
          down: {type: start, label: Down, next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: deeper, onFalse: leave}
          deeper: {type: runFlow, flowName: other-Down}
          leave: {type: jumpFlow, flowName: other-Last}
          last: {type: start, label: Last, next: set}
          set: {type: assignment, pairs: {n: 1}}
    expect:
      findings: []
  - name: a handler sees what the called flow set before it could fail
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: call}
          call: {type: runFlow, flowName: other-Work, onError: tell}
          tell: {type: say, text: "${dictionary.before} ${dictionary.between}"}
      other.flow.yaml: |
        nodes:
          work: {type: start, label: Work, next: one}
          one: {type: assignment, pairs: {before: 1}, next: price}
          price: {type: tool, name: price, next: two}
          two: {type: assignment, pairs: {between: 1}, next: charge}
          charge: {type: tool, name: charge}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "`dictionary.between`"}}]
  - name: a model need not call its tool
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: plan}
          plan: {type: agent, prompts: [{role: user, content: Book}], tools: [t-Book], next: tell}
          tell: {type: say, text: "Booked ${dictionary.table}"}
          book: {type: start, label: Book, next: keep}
          keep: {type: assignment, pairs: {table: 4}}
    expect:
      findings: [maybe-unset]
  - name: a script sets what it lists
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, code: "export function exec() { dictionary[Date()] = 1; }", writes: [a], next: tell}
          tell: {type: say, text: "${dictionary.a} ${dictionary.b}"}
    expect:
      findings: [{code: never-set, message: {$contains: dictionary.b}}]
  - name: a script that computes its keys may set any
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: run}
          run: {type: script, code: "import { setSessionValue } from 'system/session'; export function exec() { dictionary[Date()] = 1; setSessionValue(Date(), 1); }", next: tell}
          tell: {type: say, text: "${dictionary.a} ${session.b}"}
    expect:
      findings: []
  - name: an agent called as a tool writes dictionary.result
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: mark}
          mark: {type: assignment, pairs: {__callContext: tool}, next: think}
          think: {type: agent, prompts: [{role: user, content: Hi}], next: tell}
          tell: {type: say, text: "${dictionary.result}"}
    expect:
      findings: []
  - name: any other agent does not
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: think}
          think: {type: agent, prompts: [{role: user, content: Hi}], next: tell}
          tell: {type: say, text: "${dictionary.result}"}
    expect:
      findings: [{code: never-set, help: {$contains: "{{ result }}"}}]
  - name: a key is set only in a branch's dictionary
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Work}], next: tell}
          tell: {type: say, text: "${dictionary.summary}"}
          work: {type: start, label: Work, next: keep}
          keep: {type: assignment, pairs: {summary: Fine}}
    expect:
      rendered: |
        warning[never-set]: nothing sets `dictionary.summary` before it is read here
           ╭─ t.flow.yaml:4:28
           │
         4 │   tell: {type: say, text: "${dictionary.summary}"}
           │                            ──────────┬──────────
           │                                      ╰──────────── never set
           │
         6 │   keep: {type: assignment, pairs: {summary: Fine}}
           │                                    ───┬───
           │                                       ╰───── set here, but not on the way to the read
           = help: it is set only in another branch's dictionary; those come back as the parallel node's `result`, as in `{{ result[0].summary }}`
  - name: a branch does not start with its parent's keys
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: fan}
          fan: {type: parallel, branches: [{flowName: t-Work}]}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.vip} ${dictionary.inheritDictionary.vip}"}
    expect:
      findings: [{code: never-set, help: {$contains: dictionary.inheritDictionary.vip}}, {code: never-set, help: {$contains: useParentDictionary}}]
  - name: a branch inherits what its parent has set
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: check}
          check: {type: condition, expression: $<dictionary.vip>, onTrue: offer, onFalse: reply}
          offer: {type: assignment, pairs: {gift: wine}, next: reply}
          reply: {type: parallel, branches: [{flowName: t-Work, useParentDictionary: true}]}
          work: {type: start, label: Work, next: tell}
          tell:
            type: say
            text: ${dictionary.inheritDictionary.vip} ${dictionary.inheritDictionary.gift} ${dictionary.inheritDictionary.other}
    expect:
      findings: [{code: maybe-unset, message: {$contains: "check (onFalse) → reply → work → tell"}}, never-set]
  - name: the keys below one inherited key are not known
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: vip}], next: fan}
          fan: {type: parallel, branches: [{flowName: t-Work, useParentDictionary: true, dictionaryKey: vip}]}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.inheritDictionary.name}"}
    expect:
      findings: []
  - name: a clone's keys are not known
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.title} ${dictionary.titel} ${dictionary.caller}"}
    expect:
      findings: []
  - name: a clone's keys are those of a declared element
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows, item: {properties: [{name: title}]}}], next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${dictionary.title} ${dictionary.titel} ${dictionary.caller}"}
    expect:
      findings: [{code: never-set, help: {$contains: "`dictionary.title`"}}]
  - name: a branch shares the session
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {session.user: Ann}, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Work}]}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${session.user}"}
    expect:
      findings: []
  - name: a fresh session is empty
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: var, set: {session.user: Ann}, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Work, session: fresh}]}
          work: {type: start, label: Work, next: tell}
          tell: {type: say, text: "${session.user}"}
    expect:
      findings: [never-set]
  - name: the first turn has no conv variable
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: count}
          count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}}
    expect:
      rendered: |
        warning[maybe-unset]: `conv.turns` is not set on a conversation's first turn, on the path main → count
           ╭─ t.flow.yaml:3:43
           │
         3 │   count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}}
           │                            ─────┬────     ─────┬────
           │                                 ╰───────────────────── set here
           │                                                │
           │                                                ╰────── may have no value here
           = help: set it first, or guard the read: `conv.turns if sys.exists('conv', 'turns') else …`
  - name: a guard starts a conv variable
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: known}
          known: {type: condition, expression: "{{ sys.exists('conv', 'turns') }}", onTrue: count, onFalse: begin}
          begin: {type: var, set: {conv.turns: 0}, next: count}
          count: {type: var, set: {conv.turns: "{ conv.turns + 1 }"}}
    expect:
      findings: []
  - name: one controller does not see another's agent variable
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tell}
          tell: {type: say, text: "{{ agent.mood }}"}
      other.flow.yaml: |
        nodes:
          start: {type: start, label: Other, next: keep}
          keep: {type: var, set: {agent.mood: calm}}
    expect:
      findings: [never-set]
  - name: a misspelt flow name causes no finding on either side of the call
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: assignment, pairs: {n: 1}, next: call}
          call: {type: runFlow, flowName: t-Wrok, next: tell}
          tell: {type: say, text: "${dictionary.m}"}
          work: {type: start, label: Work, next: copy}
          copy: {type: assignment, pairs: {m: $<dictionary.n>}}
    expect:
      findings: [unknown-flow]
  - name: two branches write one session key
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Left}, {flowName: t-Right}]}
          left: {type: start, label: Left, next: one}
          one: {type: var, set: {session.winner: left, session.own: 1}}
          right: {type: start, label: Right, next: two}
          two: {type: var, set: {session.winner: right}}
    expect:
      rendered: |
        warning[session-race]: two branches of `fan` write `session.winner`, in no fixed order
           ╭─ t.flow.yaml:7:26
           │
         3 │   fan: {type: parallel, branches: [{flowName: t-Left}, {flowName: t-Right}]}
           │   ─┬─
           │    ╰─── they run concurrently from here
           │
         5 │   one: {type: var, set: {session.winner: left, session.own: 1}}
           │                          ───────┬──────
           │                                 ╰──────── the other branch writes it here
           │
         7 │   two: {type: var, set: {session.winner: right}}
           │                          ───────┬──────
           │                                 ╰──────── the last write wins
           = help: write to the dictionary instead: each has its own, and all come back in this node's `result`
  - name: branches that take turns do not race
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, maxConcurrency: 1, branches: [{flowName: t-Left}, {flowName: t-Right}]}
          left: {type: start, label: Left, next: one}
          one: {type: var, set: {session.winner: left, session.own: 1}}
          right: {type: start, label: Right, next: two}
          two: {type: var, set: {session.winner: right}}
    expect:
      findings: []
  - name: a branch with its own session does not race
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: fan}
          fan: {type: parallel, branches: [{flowName: t-Left}, {flowName: t-Right, session: fresh}]}
          left: {type: start, label: Left, next: one}
          one: {type: var, set: {session.winner: left, session.own: 1}}
          right: {type: start, label: Right, next: two}
          two: {type: var, set: {session.winner: right}}
    expect:
      findings: []
  - name: clones race with one another
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: rows}], next: fan}
          fan: {type: parallelContext, flowName: t-Work, contextCollection: dictionary.rows}
          work: {type: start, label: Work, next: keep}
          keep: {type: var, set: {session.last: $<dictionary.value>}}
    expect:
      findings: [session-race]
  - name: a pair is written like a dynamic field
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: begin}
          begin: {type: var, set: {n: 1}, next: count}
          count: {type: assignment, pairs: {total: "{ n + 1 }"}}
    expect:
      rendered: |
        warning[stored-as-text]: `{ n + 1 }` is stored as text: in `pairs`, single braces are not an expression
           ╭─ t.flow.yaml:4:44
           │
         4 │   count: {type: assignment, pairs: {total: "{ n + 1 }"}}
           │                                            ─────┬─────
           │                                                 ╰─────── not computed
           = help: to compute it, use double braces: `"{{ n + 1 }}"`
  - name: JSON and braces around other words are meant as text
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: keep}
          keep: {type: assignment, pairs: {n: 1, json: '{"n": 1}', pattern: "{name}", empty: "{}"}}
    expect:
      findings: []
