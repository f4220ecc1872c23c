description: Parallel work in a loop that feeds its result back into what its branches inherit.
cases:
  - name: inherited and assigned back on each pass
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, severity: warning, line: 4, message: {$contains: dictionary.found}, help: {$contains: dictionaryKey}}]}

  - name: branches that inherit nothing
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: false, dictionaryKey: found}, {flowName: App-Work, useParentDictionary: false, dictionaryKey: found}], assignTo: dictionary.found, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: branches that inherit another key
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true, dictionaryKey: trip}, {flowName: App-Work, useParentDictionary: true, dictionaryKey: trip}], assignTo: dictionary.found, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: branches that inherit the key of the result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true, dictionaryKey: trip}, {flowName: App-Work, useParentDictionary: true, dictionaryKey: trip}], assignTo: dictionary.trip.found, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: a key that is reset before the node
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: reset}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: each.continue}
          reset: {type: assignment, pairs: {found: null}, next: both}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: a key that is reset on only one path
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: test}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: each.continue}
          test: {type: condition, expression: $<dictionary.trip>, onTrue: reset, onFalse: both}
          reset: {type: assignment, pairs: {found: null}, next: both}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: branches that drop what they inherited
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120, inheritDictionary: null}}
    expect: {findings: []}

  - name: a result that is not stored
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: a later node stores the result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: keep}
          keep: {type: assignment, pairs: {found: "{{ result }}"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: a later node stores one branch in a list
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: keep}
          keep: {type: assignment, pairs: {found: "{{ dictionary.get('found', []) + [result[1]] }}"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: a later node stores the result as text
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: keep}
          keep: {type: assignment, pairs: {found: "So far: {{ result }}"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: a later node stores only the prices
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: keep}
          keep: {type: assignment, pairs: {found: "{{ [result[0].price] + [branch.price for branch in result] }}"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: the result is cut down to the prices in place
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: keep}
          keep: {type: var, set: {dictionary.found: "{ [each.price for each in dictionary.found] }"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: the result passes through a local
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], static: [{name: got, value: '{{ result }}'}], next: tell}
          tell: {type: tool, name: tell, next: keep}
          keep: {type: var, set: {dictionary.found: "{ got }"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: the stored result is that of a later node
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: tell}
          tell: {type: tool, name: tell, next: keep}
          keep: {type: var, set: {dictionary.found: "{ result }"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: the loop is in a caller
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: call}
          call: {type: runFlow, flowName: App-Search, next: each.continue}
          search: {type: start, label: Search, next: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 6}]}

  - name: the caller stores what is returned
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: call}
          call: {type: runFlow, flowName: App-Search, next: keep}
          search: {type: start, label: Search, next: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], next: back}
          back: {type: end, return: "{ result }"}
          keep: {type: assignment, pairs: {found: "{{ result }}"}, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 6}]}

  - name: a called flow resets the key, between two calls of a helper
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: one}
          one: {type: runFlow, flowName: App-Work, next: clear}
          clear: {type: runFlow, flowName: App-Reset, next: two}
          two: {type: runFlow, flowName: App-Work, next: each.continue}
          reset: {type: start, label: Reset, next: empty}
          empty: {type: assignment, pairs: {found: []}}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: two calls in a row are no loop
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: idle, next: one}
          idle: {type: say, text: Wait, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
          one: {type: runFlow, flowName: App-Search, next: two}
          two: {type: runFlow, flowName: App-Search}
          search: {type: start, label: Search, next: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found}
    expect: {findings: []}

  - name: a cycle of edges
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: more}
          more: {type: ask, prompt: More?, next: both}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 3}]}

  - name: a cycle of jumps
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: again}
          again: {type: jumpFlow, flowName: App-Main}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 3}]}

  - name: a global node that the user may set off again
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: book}
          book: {type: ask, prompt: Book it?}
          both:
            type: parallel
            branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}]
            assignTo: dictionary.found
            global: {when: "{{ result == 'search' }}", resume: true}
          work: {type: start, label: Work}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: a tool that a model may call again
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: chat}
          chat: {type: agent, prompts: [{role: user, content: Plan}], tools: [App-Search]}
          search: {type: start, label: Search, next: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 5}]}

  - name: two nodes that overwrite each other's result
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: other}
          other: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 4}, {code: dictionary-growth, line: 5}]}

  - name: clones that have only their elements
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallelContext, flowName: App-Work, contextCollection: dictionary.rows, next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}

  - name: clones that keep the dictionary that they are passed
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallelContext, flowName: App-Work, contextCollection: dictionary.rows, args: {all: "{ dictionary }"}, next: each.continue}
          work: {type: start, label: Work, params: [{name: all}], next: price}
          price: {type: assignment, pairs: {seen: "{{ all }}"}}
    expect: {findings: [{code: dictionary-growth, line: 4}]}

  - name: clones that only read the dictionary that they are passed
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallelContext, flowName: App-Work, contextCollection: dictionary.rows, args: {all: "{ dictionary }"}, next: each.continue}
          work: {type: start, label: Work, params: [{name: all}], next: price}
          price: {type: assignment, pairs: {seen: "{{ all.trip }}"}}
    expect: {findings: []}

  - name: elements that are made from the whole dictionary
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: fill}
          both: {type: parallelContext, flowName: App-Work, contextCollection: dictionary.rows, next: each.continue}
          fill: {type: var, set: {dictionary.rows: "{ [{'all': dictionary} for _ in range(2)] }"}, next: both}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: [{code: dictionary-growth, line: 5}]}

  - name: allow silences it
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: trip}, {name: rows}], next: each}
          each: {type: for, each: n, in: "{ range(30) }", body: both}
          both: {type: parallel, branches: [{flowName: App-Work, useParentDictionary: true}, {flowName: App-Work, useParentDictionary: true}], assignTo: dictionary.found, allow: [dictionary-growth], next: each.continue}
          work: {type: start, label: Work, next: price}
          price: {type: assignment, pairs: {price: 120}}
    expect: {findings: []}
