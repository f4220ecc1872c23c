description: Everyday flows, about which there is nothing to say.
cases:
  - name: an address is asked for until it looks right
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: email}
          email: {type: ask, prompt: "{{ hint if sys.exists('local', 'hint') else '' }}Your email?", extract: [{name: address, dataType: string, isRequired: true}], next: valid}
          valid: {type: condition, expression: "{{ '@' in address }}", onTrue: ok, onFalse: bad}
          bad: {type: var, set: {hint: "{{ address }} has no @. "}, next: email}
          ok: {type: end, return: "{ address }"}
    expect:
      findings: []
  - name: starting over from inside a loop
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: items, dataType: array, isRequired: true}], next: hello}
          hello: {type: var, set: {picked: []}, next: each}
          each: {type: for, each: item, in: "${dictionary.items}", body: want, next: done}
          want: {type: ask, prompt: "Want {{ item }}?", next: route}
          route:
            type: switch
            cases:
              - {when: "{{ result == 'start over' }}", next: hello}
              - {when: "{{ result == 'yes' }}", next: add}
            next: each.continue
          add: {type: var, set: {picked: "{ picked + [item] }"}, next: each.continue}
          done: {type: end, return: "{ picked }"}
    expect:
      findings: []
  - name: starting over by a jump from a called flow and from a global node
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: user, isRequired: true}], next: city}
          city: {type: ask, prompt: "Where to, ${dictionary.user}?", next: keep}
          keep: {type: var, set: {dictionary.city: "{ result }"}, next: pay}
          pay: {type: runFlow, flowName: t-Pay, next: bye}
          bye: {type: say, text: "Booked ${dictionary.city}, ref ${dictionary.ref}"}
          paying: {type: start, label: Pay, next: confirm}
          confirm: {type: ask, prompt: "Pay for {{ dictionary.city }}?", extract: [{name: sure, dataType: boolean}], next: test}
          test: {type: condition, expression: "{{ sure }}", onTrue: ref, onFalse: over}
          ref: {type: assignment, pairs: {ref: A1}}
          over: {type: jumpFlow, flowName: t-Main}
          restart: {type: jumpFlow, flowName: t-Main, global: {when: "{{ result == 'start over' }}"}}
    expect:
      findings: []
  - name: starting over by an edge to the start node
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Book, params: [{name: lang, defaultValue: en}], next: name}
          name: {type: ask, prompt: "Name ({{ lang }})?", extract: [{name: guest}], next: size}
          size: {type: ask, prompt: "How many, {{ guest }}?", extract: [{name: n, dataType: number, isRequired: true}], next: done}
          restart: {type: say, text: Starting over, global: {when: "{{ result == 'start over' }}"}, next: main}
          done: {type: say, text: "{{ guest }}: {{ n }}"}
    expect:
      findings: []
  - name: a search of slots that goes back to the first question
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: slots, dataType: array}], next: day}
          day: {type: ask, prompt: Which day?, extract: [{name: wanted}], next: each}
          each: {type: for, each: slot, in: $<dictionary.slots>, body: test, next: none}
          test: {type: condition, expression: "{{ slot.day == wanted }}", onTrue: sure, onFalse: each.continue}
          sure: {type: ask, prompt: "{{ slot.time }}?", extract: [{name: ok, dataType: boolean}], next: took}
          took: {type: condition, expression: "{{ ok }}", onTrue: done, onFalse: day}
          none: {type: say, text: Nothing then, next: day}
          done: {type: end, return: "{ slot }"}
    expect:
      findings: []
  - name: paging through an API
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: init}
          init: {type: var, set: {rows: [], cursor: null}, next: get}
          get: {type: http, url: "https://example.com/rows", query: {after: "{{ cursor }}"}, extract: [{name: items, dataType: array, defaultValue: []}, {name: cursor, jsonPath: $.next}], retry: {attempts: 3}, next: add}
          add: {type: var, set: {rows: "{ rows + items }"}, next: more}
          more: {type: condition, expression: "{{ cursor }}", onTrue: get, onFalse: done}
          done: {type: end, return: "{ {'count': len(rows), 'longest': max([r.name for r in rows], key=len, default='')} }"}
    expect:
      findings: []
  - name: answering from search hits, with a handler for all
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, onError: oops, next: search}
          search: {type: tool, name: search, args: {q: "{ sys.query }"}, extract: [{name: hits, dataType: array, defaultValue: [], item: {properties: [{name: title, isRequired: true}, {name: text, isRequired: true}]}}], next: any}
          any: {type: condition, expression: "{{ hits }}", onTrue: answer, onFalse: none}
          none: {type: say, text: Nothing found.}
          answer:
            type: agent
            prompts:
              - role: system
                content: |
                  Answer as JSON like {"answer": "..."} from: {{ ' '.join(h.title + h.text for h in hits) }}
          oops: {type: say, text: "Failed at {{ exc.node }}: {{ exc.message }}"}
    expect:
      findings: []
  - name: a refund that a supervisor approves
    files:
      t.flow.yaml: |
        variables: [{name: limit, dataType: number, defaultValue: 100}]
        nodes:
          main: {type: start, label: Main, input: [{name: order, dataType: object, isRequired: true, properties: [{name: id}, {name: total, dataType: number}]}], next: big}
          big: {type: condition, expression: "${dictionary.order.total} > {{ limit }}", onTrue: boss, onFalse: pay}
          boss: {type: ask, to: supervisor, prompt: "Refund ${dictionary.order.id}?", extract: [{name: approved, dataType: boolean, defaultValue: false}], timeoutMs: 1000, onError: late, next: ok}
          late: {type: condition, expression: "{{ exc.type }} === 'TimeoutError'", onTrue: deny, onFalse: boss}
          ok: {type: condition, expression: "{{ approved }}", onTrue: pay, onFalse: deny}
          pay: {type: tool, name: refund, args: {id: $<dictionary.order.id>, key: "{ command.key }"}}
          deny: {type: fail, message: Denied}
    expect:
      findings: []
  - name: a cart that a tool fills across turns
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: seen}
          seen: {type: condition, expression: "{{ not sys.exists('conv', 'cart') }}", onTrue: seed, onFalse: chat}
          seed: {type: var, set: {conv.cart: [], conv.total: 0}, next: chat}
          chat: {type: agent, tools: [t-Add], prompts: [{role: system, content: "Cart {{ conv.cart }} costs {{ conv.total }}"}]}
          add: {type: start, label: Add, description: Adds, params: [{name: sku, dataType: string, isRequired: true}, {name: price, dataType: number, isRequired: true}], next: put}
          put: {type: var, set: {conv.cart: "{ conv.cart + [sku] }", conv.total: "{ conv.total + price }"}}
    expect:
      findings: []
  - name: two opinions side by side
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: text, isRequired: true}], next: fan}
          fan: {type: parallel, assignTo: dictionary.views, branches: [{flowName: t-Pro, useParentDictionary: true}, {flowName: t-Con, useParentDictionary: true}], next: sum}
          sum: {type: agent, prompts: [{role: user, content: "{{ result[0].view }} against {{ dictionary.views[1].view }}"}]}
          pro: {type: start, label: Pro, next: p}
          p: {type: agent, assignTo: dictionary.view, prompts: [{role: user, content: "Praise ${dictionary.inheritDictionary.text}"}]}
          con: {type: start, label: Con, next: c}
          c: {type: agent, assignTo: dictionary.view, prompts: [{role: user, content: "Fault ${dictionary.inheritDictionary.text}"}]}
    expect:
      findings: []
  - name: a query is repaired up to three times
    files:
      t.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: tries}
          tries: {type: for, each: n, in: "{ range(3) }", body: write, next: give_up}
          write: {type: agent, prompts: [{role: user, content: "SQL for {{ sys.query }}. ${dictionary.last_error}"}], extract: [{name: sql, dataType: string, isRequired: true}], next: run}
          run: {type: tool, name: sql, args: {sql: "{ sql }"}, onError: note, next: done}
          note: {type: assignment, pairs: {last_error: "{{ sql }} failed: {{ exc.message }}"}, next: tries.continue}
          give_up: {type: fail, message: "Gave up: ${dictionary.last_error}"}
          done: {type: end, return: "{ result }"}
    expect:
      findings: []
  - name: a quiz that can be played again
    files:
      t.flow.yaml: |
        const: {questions: [{q: 1+1, a: "2"}, {q: 2+2, a: "4"}]}
        nodes:
          main: {type: start, label: Main, next: zero}
          zero: {type: var, set: {score: 0}, next: each}
          each: {type: for, each: item, in: "{ const.questions }", body: q, next: tell}
          q: {type: ask, prompt: "{{ item.q }}?", next: mark}
          mark: {type: var, set: {score: "{ score + (result.strip() == item.a) }"}, next: each.continue}
          tell: {type: ask, prompt: "{{ score }} right. Again?", extract: [{name: again, dataType: boolean}], next: more}
          more: {type: condition, expression: "{{ again }}", onTrue: zero}
    expect:
      findings: []
